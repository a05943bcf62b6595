#include "data/fixtures.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kGoodRow = "1 0.5 0.5 0.2 0.4\n";
constexpr Region kGoodBox{40, 15, 20, 20};

Dataset read_rows(const TempDir& dir, std::string_view rows) {
  dir.write("classes.txt", "cat\ndog\n");
  dir.write("a.png", plain_picture());
  dir.write("a.txt", rows);
  return read_dataset(dir.path());
}

const std::vector<Label>& first_labels(const Dataset& dataset) {
  return dataset.splits.at(0).samples.at(0).labels;
}

TEST(YoloRows, EveryWayOfSavingARowGivesOneBox) {
  for (const char* rows : {"1 0.5 0.5 0.2 0.4",
                           "\xEF\xBB\xBF"
                           "1 0.5 0.5 0.2 0.4  \r\n\r\n",
                           "1.0\t.5\t5e-1  0.2 +0.4\r", "1 0.4 0.3 0.6 0.3 0.5 0.7\n"}) {
    SCOPED_TRACE(rows);
    const Dataset dataset = read_rows(TempDir(), rows);
    EXPECT_THAT(dataset.findings, IsEmpty());
    ASSERT_EQ(first_labels(dataset).size(), 1U);
    EXPECT_EQ(first_labels(dataset)[0].box, kGoodBox);
    EXPECT_EQ(first_labels(dataset)[0].class_id, 1);
  }
}

TEST(YoloRows, EachBadRowIsReportedByItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"2 0.5 0.5 0.2 0.2", "class 2 is not one of the 2 classes"},
      {"-1 0.5 0.5 0.2 0.2", "class -1"},
      {"0.5 0.5 0.5 0.2 0.2", "class 0.5"},
      {"0 1.2 0.5 0.2 0.2", "x is 1.2"},
      {"0 50 25 20 20", "look like pixels"},
      {"0 0.5 0.5 -0.001 0.2", "width is -0.001"},
      {"0,0.5,0.5,0.2,0.2", "commas"},
      {"0 0,5 0,5 0,2 0,2", "commas"},
      {"cat 0.5 0.5 0.2 0.2", "\"cat\" is not a number"},
      {"0 nan 0.5 0.2 0.2", "\"nan\" is not a number"},
      {"0 0.5 0.5 0.2", "has 4 numbers"},
      {"0 0.5 0.5 0.2 0.2 0.9", "score"}};
  for (const auto& [row, message] : cases) {
    const Dataset dataset = read_rows(TempDir(), std::string(kGoodRow) + "\n" + row);
    EXPECT_THAT(texts_of(dataset.findings, Severity::fatal),
                ElementsAre(AllOf(::testing::StartsWith("a.txt:3: "), HasSubstr(message))));
    EXPECT_EQ(first_labels(dataset).size(), 1U);
    EXPECT_THROW(require_sound_labels(dataset), Error);
  }
}

TEST(YoloRows, ABoxOfNoSizeIsAFaultThatDoesNotStopWork) {
  const Dataset dataset = read_rows(TempDir(), "0 0.5 0.5 0 0.2\n");
  EXPECT_THAT(texts_of(dataset.findings, Severity::fault),
              ElementsAre(HasSubstr("a.txt:1: the box has no size")));
  EXPECT_FALSE(first_labels(dataset)[0].trainable());
  EXPECT_NO_THROW(require_sound_labels(dataset));
}

TEST(YoloRows, ARoundingErrorIsJustClipped) {
  const Dataset dataset = read_rows(TempDir(), "0 1.000001 0.5 0.2 1.000001\n");
  EXPECT_THAT(dataset.findings, IsEmpty());
  EXPECT_EQ(first_labels(dataset)[0].box, (Region{90.0001, 0, 9.9999, 50}));
}

TEST(YoloRows, Utf16IsRefusedByName) {
  const Dataset dataset = read_rows(TempDir(), std::string("\xFF\xFE"
                                                           "1\0 \0",
                                                           6));
  EXPECT_THAT(texts_of(dataset.findings, Severity::fatal), ElementsAre(HasSubstr("UTF-16")));
}

struct YoloLayoutCase {
  const char* data;
  std::vector<std::pair<const char*, const char*>> files;
  const char* pictures;
  const char* labels;
};

TEST(YoloLayouts, AreReadAsTheToolsWriteThem) {
  const std::vector<YoloLayoutCase> cases = {
      {"data.yaml",
       {{"data.yaml",
         "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\n"
         "names: ['cat', 'dog']\nroboflow:\n  version: 1\n"}},
       "valid/images",
       "valid/labels"},
      {".",
       {{"set.yml",
         "path: /content/set # gone\r\ntrain: images/train\r\nval: images\\val\r\ntest:\r\n"
         "names:\r\n  1: dog\r\n  '0': cat\r\n"}},
       "images/val",
       "labels/val"},
      {"conf/set.yaml",
       {{"conf/set.yaml", "path: ../set\nvalidation: [list.txt]\nnames: [cat, dog]"},
        {"set/list.txt", "./images/a.png\r\n\r\n"}},
       "set/images",
       "set/labels"},
      {".",
       {{"obj.data",
         "classes = 2\nvalid = data/test.txt\nnames = data/obj.names\nbackup = backup/"},
        {"obj.names", "cat\r\ndog\r\n\r\n"},
        {"test.txt", "data/obj_data/a.png"}},
       "obj_data",
       "obj_data"},
      {"cfg/voc.data",
       {{"cfg/voc.data", "valid=lists/val.txt\nnames=cfg/voc.names"},
        {"cfg/voc.names", "cat\ndog"},
        {"lists/val.txt", "VOC/JPEGImages/a.png"}},
       "VOC/JPEGImages",
       "VOC/labels"},
      {".",
       {{"classes.txt", "cat\ndog"}, {"notes.json", "{\"categories\": []}"}},
       "images",
       "labels"},
      {".", {{"valid/_darknet.labels", "cat\ndog"}}, "valid", "valid"},
      {"images", {{"labels/classes.txt", "cat\ndog"}}, "images", "labels"}};
  for (const YoloLayoutCase& layout : cases) {
    SCOPED_TRACE(layout.files[0].second);
    const TempDir dir;
    for (const auto& [name, text] : layout.files) dir.write(name, text);
    dir.write(std::string(layout.pictures) + "/a.png", plain_picture());
    dir.write(std::string(layout.labels) + "/a.txt", kGoodRow);
    const Dataset dataset = read_dataset(dir / layout.data, {.otherwise = SplitChoice::scoring});
    EXPECT_THAT(dataset.names, ElementsAre("cat", "dog"));
    EXPECT_THAT(dataset.findings, IsEmpty());
    ASSERT_EQ(first_labels(dataset).size(), 1U);
    EXPECT_EQ(first_labels(dataset)[0].box, kGoodBox);
  }
}

TEST(YoloLayouts, PicturesMayLieElsewhere) {
  const TempDir dir;
  dir.write("photos/a.png", plain_picture());
  dir.write("marks/a.txt", kGoodRow);
  const Dataset dataset = read_dataset(dir / "marks", {.images = dir / "photos"});
  EXPECT_EQ(first_labels(dataset).at(0).box, kGoodBox);
  EXPECT_THAT(dataset.names, ElementsAre("class_0", "class_1"));
  EXPECT_FALSE(dataset.class_count_known);
}

TEST(YoloLayouts, AMissingSplitIsNeverReplacedByAnother) {
  const TempDir dir;
  dir.write("images/a.png", plain_picture());
  const auto yaml = dir.write(
      "data.yaml", "train: images\nval: ../valid/images\nnc: 1\ndownload: |\n  touch ran\n");
  EXPECT_THAT(error_of([&] { read_dataset(yaml, {.split = "val"}); }),
              HasSubstr("nothing is downloaded"));
  EXPECT_THAT(error_of([&] { read_dataset(yaml, {.split = "dev"}); }),
              HasSubstr("only \"train\", \"val\""));
}

TEST(DataYaml, SaysWhatIsWrongWithIt) {
  std::string bomb = "train: x\na0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    bomb += fmt::format("a{0}: &a{0} [{1}, {1}, {1}, {1}, {1}, {1}, {1}, {1}]\n", i,
                        fmt::format("*a{}", i - 1));
  }
  const std::pair<std::string, const char*> cases[] = {
      {"train: x\nnc: 3\nnames: [a, b]", "data.yaml:2: nc is 3, but there are 2 names"},
      {"train: x\nnames: {1: a, 2: b}", "must be 0 to 1"},
      {"train: x\nnames: [a, [b]]", "data.yaml:2: a single name"},
      {"train: x\nnames: [a", "not valid YAML"},
      {"names: [a]", "train, val or test"},
      {"", "keys such as"},
      {"train: &a [*a]", "aliases"},
      {"train: " + std::string(5000, '['), "not valid YAML"},
      {bomb, "aliases"}};
  for (const auto& [text, message] : cases) {
    const TempDir dir;
    const auto yaml = dir.write("data.yaml", text);
    EXPECT_THAT(error_of([&] { read_dataset(yaml); }), HasSubstr(message));
  }
}

TEST(Check, FindsLeaksRepeatsOrphansAndBrokenPictures) {
  const TempDir dir;
  dir.write("images/train/a.png", plain_picture());
  dir.write("labels/train/a.txt", std::string(kGoodRow) + kGoodRow);
  dir.write("labels/train/gone.txt", kGoodRow);
  dir.write("images/val/copy.png", plain_picture());
  dir.write("labels/val/copy.txt", "0 0.5 0.5 1 1");
  dir.write("images/val/bare.png", plain_picture(100, 50, 9));
  dir.write("images/val/broken.png", "<html>");
  const DatasetCheck check = check_dataset(read_dataset(dir.path()));
  EXPECT_THAT(texts_of(check.findings, Severity::fatal), ElementsAre(HasSubstr("broken.png")));
  EXPECT_THAT(
      texts_of(check.findings, Severity::fault),
      ElementsAre(HasSubstr("copy.png: this picture of the val split is also in the train split")));
  EXPECT_THAT(
      texts_of(check.findings, Severity::warning),
      ElementsAre(HasSubstr("bare.png: there is no"), HasSubstr("a.txt:2: this label repeats"),
                  HasSubstr("gone.txt: no picture")));
  EXPECT_THAT(check.classes[1].by_split, ElementsAre(2, 0));
  EXPECT_THAT(check.classes[1].by_size, ElementsAre(2, 0, 0));
  EXPECT_THAT(check.classes[0].by_size, ElementsAre(0, 1, 0));
}

}  // namespace
}  // namespace oncelook::testing
