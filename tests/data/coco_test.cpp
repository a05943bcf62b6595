#include "data/fixtures.h"
#include "oncelook/evaluation.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// The annotations start on line 2.
std::string coco_file(std::string_view annotations) {
  return fmt::format(
      "{{\"info\": {{\"images\": [1], \"a\": \"]\\\"\\\\\"}}, \"annotations\": [\n{}],\n"
      R"("categories": [{{"id": 7, "name": "dog"}}, {{"id": 0, "name": "cat"}}],)"
      R"("images": [{{"id": 9, "file_name": "b.png", "width": 100, "height": 50}},)"
      R"({{"id": 3, "file_name": "a.png"}}]}})",
      annotations);
}

constexpr const char* kCocoCrowd =
    R"({"image_id": 9, "category_id": 7, "bbox": [1, 2, "3", 4.5], "area": 5, "iscrowd": 1, "segmentation": {"counts": "[{"}})";

TEST(Coco, ReadsArraysInAnyOrderFromTheUsualLayouts) {
  const std::pair<const char*, const char*> layouts[] = {
      {"annotations/instances_val2017.json", "val2017"},
      {"annotations/val.json", "images/val"},
      {"valid/_annotations.coco.json", "valid"},
      {"result.json", "images"}};
  for (const auto& [file, pictures] : layouts) {
    SCOPED_TRACE(file);
    const TempDir dir;
    dir.write(file, "\xEF\xBB\xBF" + coco_file(kCocoCrowd));
    dir.write("annotations/captions_val2017.json", R"({"images": [], "annotations": []})");
    dir.write(std::string(pictures) + "/a.png", plain_picture(30, 20));
    const Dataset dataset = read_dataset(dir.path());
    EXPECT_THAT(dataset.findings, IsEmpty());
    EXPECT_THAT(dataset.names, ElementsAre("cat", "dog"));
    EXPECT_THAT(dataset.category_ids, ElementsAre(0, 7));
    const std::vector<Sample>& samples = dataset.splits.at(0).samples;
    EXPECT_EQ(samples.at(0).width, 30) << "from the picture";
    const Label& label = samples.at(1).labels.at(0);
    EXPECT_EQ(label.box, (Region{1, 2, 3, 4.5}));
    EXPECT_EQ(label.area, 5);
    EXPECT_EQ(label.class_id, 1);
    EXPECT_TRUE(label.ignored);
  }
}

TEST(Coco, ReportsEachBadAnnotationByItsLine) {
  const TempDir dir;
  const Dataset dataset =
      read_dataset(dir.write("a.json", coco_file(
                                           R"({"image_id": 9, "category_id": 7, "bbox": [1, 2, 3]},
         {"image_id": 9, "category_id": 7, "bbox": [1, 2, NaN, 4]},
         {"image_id": 9, "category_id": 7, "bbox": [9, 2, -3, 4]},
         {"image_id": 8, "category_id": 7, "bbox": [1, 2, 3, 4]},
         {"image_id": 9, "category_id": 1, "bbox": [1, 2, 3, 4]},
         {"image_id": 9, "category_id": 7, "bbox": [1, 2, 0, 4]})")));
  EXPECT_THAT(
      texts_of(dataset.findings, Severity::fatal),
      ElementsAre(HasSubstr("a.json:2: entry 1 of \"annotations\": \"bbox\" needs four numbers"),
                  HasSubstr("a.json:3"), HasSubstr("a.json:4"), HasSubstr("image_id 8"),
                  HasSubstr("category_id 1")));
  EXPECT_THAT(texts_of(dataset.findings, Severity::fault), ElementsAre(HasSubstr("a.json:7")));
}

TEST(Coco, RefusesWhatIsNotWholeJson) {
  const std::string whole = coco_file(kCocoCrowd);
  const TempDir dir;
  const auto error_for = [&](const std::string& text) {
    return error_of([&] { read_dataset(dir.write("a.json", text)); });
  };
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THAT(error_for(whole.substr(0, size)), HasSubstr("Is it complete?"));
  }
  EXPECT_THAT(error_for(std::string(1'000'000, '[')), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(error_for(whole + whole), HasSubstr("more follows"));
  EXPECT_THAT(error_for("{]"), HasSubstr("not opened"));
  EXPECT_THAT(error_for(""), HasSubstr("empty"));
  EXPECT_THAT(error_for("[]"), HasSubstr("--detections"));
  EXPECT_THAT(error_for(std::string("\xFF\xFE{\0", 4)), HasSubstr("UTF-16"));
}

class ResultsFile : public ::testing::Test {
 protected:
  Results read(std::string_view text) const {
    return read_results(dir.write("results.json", text), dataset, dataset.splits[0], 2);
  }
  static std::string result(std::string_view picture, int category) {
    return fmt::format(R"({{"image_id": {}, "category_id": {}, "bbox": [1, 2, 3, 4], "score": 1}})",
                       picture, category);
  }

  TempDir dir;
  Dataset dataset = read_dataset(dir.write("a.json", coco_file("")));
};

TEST_F(ResultsFile, FindsPicturesByIdOrByName) {
  for (const char* id : {"9", "9.0", "\"9\"", "\"b\"", "\"b.png\""}) {
    EXPECT_EQ(read("[" + result(id, 7) + "]").predictions.at(0).sample, 1) << id;
  }
  EXPECT_THAT(read(" [ ] ").predictions, IsEmpty());
}

TEST_F(ResultsFile, NeverDropsOrShiftsAResultSilently) {
  const std::string unknown = "[" + result("9", 1) + "]";
  EXPECT_THAT(read(unknown).notes, ElementsAre(HasSubstr("left out")));
  dataset.format = LabelFormat::voc;
  EXPECT_THAT(error_of([&] { read(unknown); }), HasSubstr("category_id 1 is not a class"));
  EXPECT_THAT(error_of([&] { read("[" + result("9", 7) + ",\n" + result("4", 7) + "]"); }),
              HasSubstr("results.json:2: result 2: image_id 4"));
  EXPECT_THAT(error_of([&] { read("[" + result("9", 7) + result("9", 7) + "]"); }),
              HasSubstr("not valid JSON"));
}

TEST_F(ResultsFile, KeepsTheOrderAcrossBatches) {
  Predictions written(40'000);
  for (size_t i = 0; i < written.size(); ++i) written[i].score = 1 / static_cast<double>(i + 1);
  const Predictions back = read(results_json(written, dataset, dataset.splits[0])).predictions;
  EXPECT_TRUE(std::ranges::equal(written, back, {}, &Prediction::score, &Prediction::score));
}

RC_GTEST_FIXTURE_PROP(ResultsFile, ReadsBackToTheSameNumbers,
                      (double left, float width, double score)) {
  const Predictions written = {{{left, -left, width, 1e-7}, score, 1, 1}};
  const Prediction back = read(results_json(written, dataset, dataset.splits[0])).predictions.at(0);
  RC_ASSERT(back.box == written[0].box && back.score == score && back.sample == 1 &&
            back.class_id == 1);
}

RC_GTEST_PROP(Coco, ADamagedFileIsReadOrRefusedButNeverCrashes, (char byte)) {
  std::string text = coco_file(kCocoCrowd);
  text[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()))] = byte;
  const TempDir dir;
  try {
    const Dataset dataset = read_dataset(dir.write("a.json", text));
    RC_ASSERT(dataset.names.size() == dataset.category_ids.size());
  } catch (const Error& error) {
    RC_ASSERT(std::string(error.what()).starts_with(dir.path().string()));
  }
}

}  // namespace
}  // namespace oncelook::testing
