#include "geometry/nms.h"

#include <rapidcheck.h>

#include <cmath>

#include "geometry/overlap.h"
#include "support/support.h"

namespace oncelook {
namespace {

using ::testing::ElementsAre;

Detections survivors(Detections boxes, const NmsRequest& request) {
  suppress(boxes, request);
  return boxes;
}

// Scores have few distinct values, so that there are ties.
Detections crowded_boxes(int count, uint32_t seed) {
  const Tensor random = testing::random_tensor({count, 6}, seed, 0, 1);
  Detections boxes;
  for (const float* r = random.values<float>().data(); std::ssize(boxes) < count; r += 6) {
    boxes.push_back({box_around(300 * r[0], 100 * r[1], 20 + 60 * r[2], 20 + 60 * r[3]),
                     std::ceil(50 * r[4]) / 50, static_cast<int>(3 * r[5])});
  }
  return boxes;
}

Detections survivors_by_definition(Detections boxes, const NmsRequest& request) {
  std::ranges::stable_sort(boxes, std::greater(), &Detection::confidence);
  const auto fractions = [](const Box& b) {
    return Box{b.x1 / 300, b.y1 / 100, b.x2 / 300, b.y2 / 100};
  };
  Detections kept;
  for (const Detection& box : boxes) {
    const auto beats = [&](const Detection& rival) {
      if (!request.across_classes && rival.class_id != box.class_id) return false;
      return (request.rule.measure == NmsRule::Measure::iou
                  ? iou(rival.box, box.box)
                  : diou(fractions(rival.box), fractions(box.box), request.rule.beta)) >
             request.rule.threshold;
    };
    if (std::ranges::none_of(kept, beats)) kept.push_back(box);
  }
  kept.resize(std::min<size_t>(kept.size(), request.max_detections));
  return kept;
}

TEST(Overlap, HasTheTextbookValues) {
  const Box a{0, 0, 2, 2};
  const Box b{1, 1, 3, 3};
  EXPECT_FLOAT_EQ(iou(a, b), 1.0F / 7);
  EXPECT_FLOAT_EQ(diou(a, b), 1.0F / 7 - 2.0F / 18);
  EXPECT_EQ(diou(a, a, 0.6F), 1);
  EXPECT_EQ(iou(a, {2, 0, 4, 2}), 0);
  EXPECT_EQ(iou(a, {3, 3, 4, 4}), 0);
  EXPECT_EQ(diou({1, 1, 1, 1}, {1, 1, 1, 1}), 0);
}

TEST(Nms, SuppressesOnlyWithinAClassUnlessAgnostic) {
  const Detection first{{0, 0, 100, 100}, 0.9F, 0};
  const Detection second{{0, 0, 100, 90}, 0.8F, 1};
  const Detection third{{0, 10, 100, 100}, 0.7F, 0};
  EXPECT_THAT(survivors({third, second, first}, {}), ElementsAre(first, second));
  EXPECT_THAT(survivors({third, second, first}, {.across_classes = true}), ElementsAre(first));
}

TEST(Nms, KeepsABoxExactlyAtTheThreshold) {
  const Detections boxes{{{0, 0, 4, 4}, 0.9F}, {{0, 0, 4, 2}, 0.8F}};
  EXPECT_EQ(survivors(boxes, {.rule = {.threshold = 0.5F}}).size(), 2U);
  EXPECT_EQ(survivors(boxes, {.rule = {.threshold = 0.49F}}).size(), 1U);
}

TEST(Nms, MeasuresDiouOnFractionsOfThePicture) {
  const Detections boxes{{{0, 0, 100, 100}, 0.9F}, {{30, 0, 130, 100}, 0.8F}};
  const NmsRule rule{.measure = NmsRule::Measure::diou};
  EXPECT_EQ(survivors(boxes, {.rule = rule, .width = 200, .height = 200}).size(), 2U);
  EXPECT_EQ(survivors(boxes, {.rule = rule, .width = 2000, .height = 200}).size(), 1U);
}

TEST(Nms, WithoutAMeasureOnlySortsAndCaps) {
  Detections boxes = crowded_boxes(5000, 1);
  const Detections kept =
      survivors(boxes, {.rule = {.measure = NmsRule::Measure::none}, .max_detections = 4000});
  std::ranges::stable_sort(boxes, std::greater(), &Detection::confidence);
  boxes.resize(4000);
  EXPECT_TRUE(kept == boxes);
}

TEST(Nms, AgreesWithItsDefinition) {
  EXPECT_TRUE(rc::check([](uint16_t seed, bool distance, bool across_classes) {
    const Detections boxes = crowded_boxes(seed % 25 == 0 ? 1500 : seed % 150, seed);
    const NmsRule rule{.measure = distance ? NmsRule::Measure::diou : NmsRule::Measure::iou,
                       .threshold = static_cast<float>(*rc::gen::inRange(0, 7)) / 10};
    const NmsRequest request{rule, across_classes, *rc::gen::element(0, 5, 300), 300, 100};
    RC_ASSERT(survivors(boxes, request) == survivors_by_definition(boxes, request));
  }));
}

TEST(Nms, DescribesItself) {
  EXPECT_EQ(describe(NmsRule{}), "IoU above 0.45, per class, every class of a box");
}

}  // namespace
}  // namespace oncelook
