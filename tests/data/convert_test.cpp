#include "data/fixtures.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Two pictures of one name in different folders, and class names that need escaping everywhere.
Dataset awkward_dataset(const TempDir& dir) {
  Dataset dataset{.names = {"z <b> & \"q\"", "=1+1", "null", "é: #"},
                  .category_ids = {1, 2, 3, 4},
                  .splits = {{"val"}}};
  for (const char* name : {"a/지단 \"Ö\".png", "b/지단 \"Ö\".png"}) {
    dataset.splits[0].samples.push_back(
        {.id = name, .picture = dir.write(name, plain_picture(37, 23)), .width = 37, .height = 23});
  }
  return dataset;
}

RC_GTEST_PROP(Convert, EveryFormatGivesBackTheSameLabels, ()) {
  const TempDir dir;
  Dataset dataset = awkward_dataset(dir);
  const auto pixels = [](int most) { return *rc::gen::inRange(0, most * 100) / 100.0; };
  for (Sample& sample : dataset.splits[0].samples) {
    for (int n = *rc::gen::inRange(0, 4); n > 0; --n) {
      sample.labels.push_back(
          label_at({pixels(17), pixels(10), pixels(20), pixels(13)}, *rc::gen::inRange(0, 4)));
    }
  }
  const LabelFormat format =
      *rc::gen::element(LabelFormat::voc, LabelFormat::coco, LabelFormat::yolo);
  write_dataset(dataset, dir / "out", {format, *rc::gen::arbitrary<bool>()});
  const Dataset back = read_dataset(dir / "out", {.threads = 1});
  require_sound_labels(back);
  RC_ASSERT(back.format == format && back.names == dataset.names &&
            back.splits.at(0).name == "val");
  for (size_t i = 0; i < 2; ++i) {
    const auto meaning = [](const Label& label) { return std::pair(label.class_id, label.box); };
    const Sample& sample = back.splits[0].samples.at(i);
    RC_ASSERT(std::filesystem::exists(sample.picture));
    RC_ASSERT(std::ranges::equal(sample.labels, dataset.splits[0].samples[i].labels, {}, meaning,
                                 meaning));
  }
}

TEST(Convert, KeepsIgnoredLabelsOrSaysThatItCannot) {
  const TempDir dir;
  Dataset dataset = awkward_dataset(dir);
  dataset.splits[0].samples[0].labels = {label_at({1, 1, 9, 9}, 0, true)};
  for (const LabelFormat format : {LabelFormat::voc, LabelFormat::coco}) {
    const TempDir out;
    EXPECT_TRUE(write_dataset(dataset, out.path(), {format}).empty());
    EXPECT_TRUE(read_dataset(out.path()).splits[0].samples[0].labels.at(0).ignored);
  }
  EXPECT_THAT(write_dataset(dataset, dir / "yolo", {}), ElementsAre(HasSubstr("left out")));
}

TEST(Convert, SplitsOfAnyNameComeBack) {
  const TempDir dir;
  Dataset dataset = awkward_dataset(dir);
  dataset.splits.push_back({"night_val", {dataset.splits[0].samples[1]}});
  for (const LabelFormat format : {LabelFormat::voc, LabelFormat::coco, LabelFormat::yolo}) {
    const TempDir out;
    write_dataset(dataset, out.path(), {format});
    EXPECT_EQ(read_dataset(out.path(), {.split = "night_val"}).splits.at(0).samples.size(), 1U);
  }
}

TEST(Convert, ACopyInsideASetIsNoPartOfIt) {
  const TempDir dir;
  dir.write("a.png", plain_picture());
  dir.write("a.txt", "0 0.5 0.5 1 1");
  write_dataset(read_dataset(dir.path()), dir / "copy", {LabelFormat::voc});
  const Dataset again = read_dataset(dir.path());
  EXPECT_EQ(again.format, LabelFormat::yolo);
  EXPECT_EQ(again.splits.at(0).samples.size(), 1U);
}

TEST(Convert, OverwritesNothingAndLeavesNothingAfterAFailure) {
  const TempDir dir;
  Dataset dataset = awkward_dataset(dir);
  EXPECT_THAT(error_of([&] { write_dataset(dataset, dir / "a", {}); }), HasSubstr("new or empty"));
  dataset.splits[0].samples[1].width = 0;
  EXPECT_THAT(error_of([&] { write_dataset(dataset, dir / "out", {}); }), HasSubstr("size"));
  EXPECT_FALSE(std::filesystem::exists(dir / "out"));
}

}  // namespace
}  // namespace oncelook::testing
