#include "oncelook/results.h"

#include "base/files.h"
#include "media/pixels.h"
#include "oncelook/results_folder.h"
#include "oncelook/sources.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Paths = std::vector<std::filesystem::path>;

const Detections kFound = {{{10, 20, 110, 70}, 0.875F, 1}};

// Saves a picture and labels for each of `pictures`, and lists the pictures in the folder.
std::vector<std::string> saved_names(const std::filesystem::path& out, const Paths& pictures) {
  ResultsFolder folder(out, pictures);
  for (size_t i = 0; i < pictures.size(); ++i) {
    folder.save_picture(i, flat_image(2, 2, 0));
    folder.save_labels(i, {"", 200, 100, kFound}, false);
  }
  std::vector<std::string> names;
  for (const auto& file : pictures_in_folder(out)) names.push_back(file.lexically_relative(out));
  return names;
}

TEST(Results, EachFormatHasItsDocumentedLayout) {
  const std::vector<std::string> names = {"cat", "dog"};
  const PictureReport report{"a.jpg", 200, 100, kFound, names};
  EXPECT_EQ(to_json_line(report),
            R"({"source": "a.jpg", "width": 200, "height": 100, "detections": [{"class": 1, )"
            R"("name": "dog", "confidence": 0.875000, "box": {"x1": 10.000, "y1": 20.000, )"
            R"("x2": 110.000, "y2": 70.000}}]})"
            "\n");
  EXPECT_EQ(to_csv_rows(report), "a.jpg,200,100,1,dog,0.875000,10.000,20.000,110.000,70.000\n");
  EXPECT_EQ(to_yolo_labels(report, false), "1 0.300000 0.450000 0.500000 0.500000\n");
  EXPECT_EQ(to_yolo_labels(report, true), "1 0.300000 0.450000 0.500000 0.500000 0.875000\n");
  const Detections three = {{.class_id = 0}, {.class_id = 1}, {.class_id = 1}};
  EXPECT_EQ(summarize({.detections = three, .names = names}), "2 dog, 1 cat");
}

TEST(Results, TextStaysText) {
  const std::vector<std::string> names = {"", "=SUM(1,\"2\")"};
  const PictureReport report{"-\xFF.jpg", 200, 100, kFound, names};
  EXPECT_THAT(to_csv_rows(report), HasSubstr("'-\xFF.jpg,200,100,1,\"'=SUM(1,\"\"2\"\")\","));
  EXPECT_THAT(to_json_line(report), HasSubstr("\"-\uFFFD.jpg\""));
}

TEST(ResultsFolder, NamesThatClashKeepTheirFolders) {
  const TempDir root;
  EXPECT_THAT(saved_names(root / "1", {"p/a/x.jpg", "p/b/y.jpg"}), ElementsAre("x.jpg", "y.jpg"));
  EXPECT_THAT(saved_names(root / "2", {"p/a/x.jpg", "p/b/x.jpg", "p/b/../y.jpg"}),
              ElementsAre("a/x.jpg", "b/x.jpg", "y.jpg"));
}

TEST(ResultsFolder, PicturesWithOneStemGetLabelsOfTheirOwn) {
  const TempDir root;
  EXPECT_THAT(saved_names(root.path(), {"x.jpg", "x.png", "x-2.jpg", "X.jpg"}),
              ElementsAre("X-4.jpg", "x-2.jpg", "x-3.png", "x.jpg"));
  EXPECT_TRUE(std::filesystem::exists(root / "labels/x-3.txt"));
}

TEST(ResultsFolder, ReplacesOnlyItsOwnResults) {
  const TempDir root;
  saved_names(root / "ours", {"x.jpg"});
  EXPECT_THAT(saved_names(root / "ours", {"x.jpg"}), ElementsAre("x.jpg"));
  EXPECT_THAT(saved_names(root / "ours", {root / "ours/x.jpg"}), ElementsAre("x-2.jpg", "x.jpg"));

  const Paths theirs = {root.write("theirs/x.jpg", "keep"),
                        root.write("theirs/labels/y.txt", "keep")};
  saved_names(root / "theirs", {"x.jpg", "y.jpg"});
  for (const auto& file : theirs) EXPECT_EQ(read_file(file, 1000), "keep");
}

TEST(ResultsFolder, AClassNameCannotLeaveTheFolder) {
  const TempDir root;
  const std::vector<std::string> names = {"", "../../up"};
  ResultsFolder(root / "out", Paths{"x.png"})
      .save_crops(0, {"", 200, 100, kFound, names}, flat_image(200, 100, 0));
  EXPECT_THAT(pictures_in_folder(root / "out"), ElementsAre(root / "out/crops/_.._.._up/x_0.png"));
}

TEST(ResultsFolder, RunsCountUpFromTheHighest) {
  const TempDir root;
  EXPECT_EQ(new_run_folder(root / "runs"), root / "runs/detect1");
  root.write("runs/detect7/x.jpg", "");
  EXPECT_EQ(new_run_folder(root / "runs"), root / "runs/detect8");
}

}  // namespace
}  // namespace oncelook::testing
