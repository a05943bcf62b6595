#include "data/fixtures.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;

TEST(Anchors, FindSeparateClustersSmallestFirst) {
  std::vector<BoxShape> shapes;
  for (const double jitter : {-1, 0, 1}) {
    shapes.insert(shapes.end(), {{200 + jitter, 100}, {10 + jitter, 12}, {30, 90 + jitter}});
  }
  const std::vector<BoxShape> anchors = cluster_anchors(shapes, 3);
  EXPECT_THAT(anchors, ElementsAre(BoxShape{10, 12}, BoxShape{30, 90}, BoxShape{200, 100}));
  EXPECT_EQ(measure_anchors(shapes, anchors).covered, 1);
  EXPECT_THROW(cluster_anchors(shapes, 10), Error);
}

TEST(Anchors, TheFitIsOfEachBoxWithItsBestAnchor) {
  const AnchorFit fit = measure_anchors(std::array<BoxShape, 2>{{{10, 10}, {40, 10}}},
                                        std::array<BoxShape, 2>{{{10, 10}, {1, 1}}});
  EXPECT_DOUBLE_EQ(fit.mean_iou, 0.625);
  EXPECT_DOUBLE_EQ(fit.covered, 0.5);
}

TEST(Anchors, ShapesFollowTheModelsFit) {
  const Split split{
      "train",
      {Sample{.width = 200,
              .height = 100,
              .labels = {label_at({0, 0, 20, 20}), label_at({0, 0, 9, 9}, 0, true)}}}};
  EXPECT_THAT(box_shapes(split, 400, 400, ResizeMode::stretch), ElementsAre(BoxShape{40, 80}));
  EXPECT_THAT(box_shapes(split, 400, 400, ResizeMode::letterbox), ElementsAre(BoxShape{40, 40}));
}

RC_GTEST_PROP(Anchors, RepeatWithASeedAndFitPerfectlyWhenThereAreEnough, (uint64_t seed)) {
  const auto side = rc::gen::inRange(1, 400);
  std::vector<BoxShape> shapes;
  for (const auto& [width, height] : *rc::gen::resize(
           12, rc::gen::nonEmpty(
                   rc::gen::container<std::set<std::pair<int, int>>>(rc::gen::pair(side, side))))) {
    shapes.push_back({static_cast<double>(width), static_cast<double>(height)});
  }
  const auto count = static_cast<int>(shapes.size());
  RC_ASSERT(measure_anchors(shapes, cluster_anchors(shapes, count, seed)).mean_iou == 1.0);
  RC_ASSERT(cluster_anchors(shapes, (count + 1) / 2, seed) ==
            cluster_anchors(shapes, (count + 1) / 2, seed));
}

}  // namespace
}  // namespace oncelook::testing
