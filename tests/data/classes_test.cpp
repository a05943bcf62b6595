#include "data/classes.h"

#include "base/class_names.h"
#include "data/fixtures.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Names = std::vector<std::string>;

/// With one label of each class, from `first_labelled` on.
Dataset labelled(const Names& names, int first_labelled = 0) {
  Dataset dataset{.names = names, .splits = {{"val", {Sample{}}}}};
  for (int i = first_labelled; i < std::ssize(names); ++i) {
    dataset.splits[0].samples[0].labels.push_back(label_at({}, i));
  }
  return dataset;
}

TEST(Classes, MatchByNameInAnyOrderAndSpelling) {
  EXPECT_THAT(match_classes(Names{"Dog", "bird", "cat"}, labelled({"cat", "dog"})),
              ElementsAre(1, -1, 0));
  EXPECT_THAT(match_classes(Names{"a", "A"}, labelled({"A", "a"})), ElementsAre(1, 0));
  EXPECT_THAT(match_classes(numbered_names(2), labelled({"class_1", "class_0"})),
              ElementsAre(1, 0));
  const std::vector<int> voc = match_classes(coco_names(), labelled(voc_names()));
  EXPECT_EQ(std::ranges::count(voc, -1), 60);
  EXPECT_EQ(voc[62], 19) << "tv is tvmonitor";
}

TEST(Classes, AnEmptyParentClassShiftsNothing) {
  EXPECT_THAT(match_classes(Names{"cell", "dust"}, labelled({"cell", "cell", "dust"}, 1)),
              ElementsAre(1, 2));
}

TEST(Classes, AMismatchIsAnError) {
  EXPECT_THAT(error_of([] {
                match_classes(Names{"cat", "dog"}, labelled({"cat", "wolf"}));
              }),
              HasSubstr("labels of \"wolf\""));
  EXPECT_THAT(error_of([] {
                match_classes(Names{"cat", "cat"}, labelled({"cat"}));
              }),
              HasSubstr("both called"));
  EXPECT_THAT(error_of([] {
                match_classes(numbered_names(3), labelled({"cat", "dog"}));
              }),
              HasSubstr("3 classes"));
}

TEST(Classes, PairByNumberWhereOneSideHasNoNames) {
  EXPECT_THAT(match_classes(Names{"0", "1"}, labelled({"cat", "dog"})), ElementsAre(0, 1));
  Dataset bare = labelled(numbered_names(2));
  bare.class_count_known = false;
  EXPECT_THAT(match_classes(Names{"a", "b", "c"}, bare), ElementsAre(0, 1, -1));
  EXPECT_THROW(match_classes(Names{"a"}, bare), Error);
}

TEST(Classes, CanBeNarrowed) {
  Dataset dataset = labelled({"cat", "couch", "wolf"});
  keep_classes(dataset, Names{"sofa", "0"});
  EXPECT_THAT(match_classes(Names{"sofa", "cat"}, dataset), ElementsAre(1, 0));
  EXPECT_THROW(keep_classes(dataset, Names{"3"}), Error);
}

TEST(Classes, OnlyCocosOwnGetCocosIds) {
  EXPECT_EQ(default_category_ids(coco_names())[11], 13);
  EXPECT_EQ(default_category_ids(coco_names())[79], 90);
  EXPECT_EQ(default_category_ids(numbered_names(80))[79], 80);
}

}  // namespace
}  // namespace oncelook::testing
