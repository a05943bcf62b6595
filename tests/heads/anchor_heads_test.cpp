#include <rapidcheck.h>

#include <cmath>

#include "heads/detection.h"
#include "heads/region.h"
#include "heads/yolo.h"
#include "support/support.h"

namespace oncelook {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

float logit(float p) {
  return std::log(p / (1 - p));
}

// A grid of 4 columns and 2 rows with nothing in it but one record, in the cell (3, 1).
Tensor map_with(const AnchorRecords& layout, int anchor, const std::vector<float>& record) {
  Tensor map = testing::random_tensor({1, layout.anchors * layout.length, 2, 4}, 0, -30, -30);
  for (size_t i = 0; i < record.size(); ++i) {
    map.mutable_values<float>()[(anchor * layout.length + i) * 8 + 7] = record[i];
  }
  return map;
}

Detections decoded(const Head& head, const TensorView& map, float confidence = 0.25F,
                   bool multi_label = true) {
  Detections found;
  head.decode({&map, 1}, {confidence, multi_label, 128, 32}, found);
  return found;
}

Detections decoded(const Head& head, const Tensor& map, float confidence = 0.25F,
                   bool multi_label = true) {
  return decoded(head, TensorView::of(map), confidence, multi_label);
}

MATCHER_P3(IsBox, class_id, score, centre_and_size, "") {
  const Box& b = arg.box;
  const std::vector<float> found{(b.x1 + b.x2) / 2, (b.y1 + b.y2) / 2, b.width(), b.height()};
  *result_listener << "class " << arg.class_id << ", score " << arg.confidence << ", box "
                   << ::testing::PrintToString(found);
  return arg.class_id == class_id && std::abs(arg.confidence - score) < 1e-5 &&
         ::testing::Value(found, ::testing::Pointwise(::testing::FloatNear(1e-3), centre_and_size));
}

YoloHead yolo_head() {
  YoloHead head;
  head.classes = 3;
  head.anchors = {{5, 6}, {10, 20}};
  return head;
}

RegionHead region_head(int classes) {
  RegionHead head;
  head.classes = classes;
  head.anchors = {{1, 1}, {0.5F, 2}};
  return head;
}

TEST(YoloHead, GivesEveryClassThatPassesOrTheBest) {
  YoloHead head = yolo_head();
  head.scale_x_y = 1.2F;
  const Tensor map =
      map_with(head.records(), 1,
               {logit(0.75F), 0, std::log(2.0F), 0, logit(0.8F), 0, logit(0.3F), logit(0.9F)});
  const std::vector<float> box{3.8F * 32, 1.5F * 16, 20, 20};
  EXPECT_THAT(decoded(head, map), ElementsAre(IsBox(0, 0.4, box), IsBox(2, 0.72, box)));
  EXPECT_THAT(decoded(head, map, 0.25F, false), ElementsAre(IsBox(2, 0.72, box)));
  EXPECT_THAT(decoded(head, map, 0.75F), IsEmpty());
}

TEST(YoloHead, SquaresNewCoordsWhoeverAppliesTheSigmoid) {
  YoloHead head = yolo_head();
  head.scale_x_y = 2;
  head.new_coords = true;
  std::vector<float> record{0.75F, 0.25F, 0.75F, 0.25F, 0.8F, 0.1F, 0.5F, 0.1F};
  const auto expected = ElementsAre(IsBox(1, 0.4, (std::vector<float>{128, 16, 22.5F, 5})));
  head.logits = false;
  EXPECT_THAT(decoded(head, map_with(head.records(), 1, record)), expected);
  head.logits = true;
  std::ranges::transform(record, record.begin(), logit);
  EXPECT_THAT(decoded(head, map_with(head.records(), 1, record)), expected);
}

TEST(YoloHead, LowersGaussianScoresByTheMeanUncertainty) {
  YoloHead head = yolo_head();
  head.gaussian = true;
  const Tensor map = map_with(head.records(), 0,
                              {logit(0.25F), logit(0.1F), 0, logit(0.2F), std::log(3.0F),
                               logit(0.3F), 0, logit(0.4F), logit(0.8F), -9, logit(0.9F), -9});
  EXPECT_THAT(decoded(head, map),
              ElementsAre(IsBox(1, 0.8 * 0.9 * 0.75, (std::vector<float>{104, 24, 15, 6}))));
}

TEST(RegionHead, TakesAnchorsInCellsAndASoftmaxOfTheClasses) {
  RegionHead head = region_head(2);
  const Tensor map = map_with(head.records(), 1, {0, 0, 0, 0, logit(0.2F), 2, 2 + std::log(3.0F)});
  const std::vector<float> box{112, 24, 16, 32};
  EXPECT_THAT(decoded(head, map, 0.01F), ElementsAre(IsBox(0, 0.05, box), IsBox(1, 0.15, box)));
  head.softmax = false;
  EXPECT_THAT(decoded(head, map, 0.5F), ElementsAre(IsBox(1, 0.2 * (2 + std::log(3.0)), box)));
  EXPECT_FALSE(head.gate());
}

TEST(RegionHead, DescendsAWordTreeWhileTheClassIsLikely) {
  RegionHead head = region_head(6);
  head.tree = WordTree{{{0, 2, -1}, {2, 2, 0}, {4, 2, 1}}};
  const auto found = [&](float root, float child) {
    return decoded(head, map_with(head.records(), 0, {0, 0, 0, 0, 0, 0, root, 9, 0, 0, child}));
  };
  const std::vector<float> box{112, 24, 32, 16};
  EXPECT_THAT(found(logit(0.8F), logit(0.7F)), ElementsAre(IsBox(5, 0.56, box)));
  EXPECT_THAT(found(logit(0.8F), logit(0.6F)), ElementsAre(IsBox(1, 0.8, box)));
  EXPECT_THAT(found(0, 9), IsEmpty());
}

TEST(DetectionHead, ReadsThreeBlocks) {
  DetectionHead head;
  head.classes = 3;
  head.side = 2;
  Tensor values = Tensor::zeros({DType::f32, {1, head.values(), 1, 1}});
  const std::span<float> flat = values.mutable_values<float>();
  // The second box of the cell in column 0, row 1.
  flat[2 * 3 + 1] = 0.9F;
  flat[12 + 5] = 0.5F;
  std::ranges::copy(std::vector{0.5F, 0.25F, 0.5F, -1.0F}, flat.begin() + 20 + 4 * 5);
  EXPECT_THAT(decoded(head, values),
              ElementsAre(IsBox(1, 0.45, (std::vector<float>{32, 20, 32, 32}))));
  head.softmax = true;
  const double share = std::exp(0.9) / (2 + std::exp(0.9));
  EXPECT_THAT(decoded(head, values),
              ElementsAre(IsBox(1, 0.5 * share, (std::vector<float>{32, 20, 32, 32}))));
}

std::shared_ptr<Head> gated_head(int variant) {
  if (variant == 3) return std::make_shared<RegionHead>(region_head(3));
  auto head = std::make_shared<YoloHead>(yolo_head());
  head->gaussian = variant == 1;
  head->new_coords = variant == 2;
  head->logits = variant != 2;
  return head;
}

// One test of three promises: the shortcuts by logit lose nothing, memory order does not matter,
// and nothing but the gate is read at a cell that fails it.
TEST(AnchorHeads, NeedOnlyTheCellsThatPassTheGate) {
  EXPECT_TRUE(rc::check([](uint16_t seed) {
    const int variant = seed % 4;
    const std::shared_ptr<Head> head = gated_head(variant);
    const Gate gate = head->gate().value_or(Gate());
    const int64_t channels = variant == 1 ? 24 : 16;
    Tensor map = testing::random_tensor({1, 3, 5, channels}, seed, gate.logits ? -9 : 0,
                                        gate.logits ? 5 : 1);
    const TensorView view{
        map.values<float>().data(), {1, channels, 3, 5}, {0, 1, 5 * channels, channels}};
    Detections expected = decoded(*head, view.to_tensor(), 0);
    RC_ASSERT(expected.size() == 3U * 5 * 2 * 3);
    // Just under a real score is where a shortcut would go wrong.
    const float confidence = std::nextafter(expected[seed % expected.size()].confidence, 0.0F);
    std::erase_if(expected, [&](const Detection& box) { return box.confidence <= confidence; });

    for (int cell = 0; cell < 15; ++cell) {
      float* values = map.mutable_values<float>().data() + cell * channels;
      const auto passes = [&](int c) {
        return (gate.logits ? sigmoid(values[c]) : values[c]) > confidence;
      };
      if (std::ranges::any_of(gate.channels, passes)) continue;
      for (int c = 0; c < channels; ++c) {
        if (std::ranges::count(gate.channels, c) == 0) values[c] = seed % 8 < 4 ? 1e30F : -1e30F;
      }
    }
    RC_ASSERT(decoded(*head, view, confidence) == expected);
  }));
}

}  // namespace
}  // namespace oncelook
