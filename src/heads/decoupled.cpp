#include "heads/decoupled.h"

#include <fmt/core.h>

#include <algorithm>

#include "geometry/overlap.h"

namespace oncelook {
namespace {

Channels channels_at(const TensorView& map, int column, int row) {
  return {map.data + row * map.strides[2] + column * map.strides[3], map.strides[1]};
}

// From cells to the input's pixels.
Box in_pixels(const Box& box, const TensorView& map, const DecodeRequest& request) {
  const float x = static_cast<float>(request.width) / static_cast<float>(map.shape[3]);
  const float y = static_cast<float>(request.height) / static_cast<float>(map.shape[2]);
  return {box.x1 * x, box.y1 * y, box.x2 * x, box.y2 * y};
}

// Offers the classes whose sigmoid, times `weight`, passes. The box is worked out only if one does.
template <typename MakeBox>
void offer_classes(Channels logits, int classes, float weight, const DecodeRequest& request,
                   Detections& candidates, const MakeBox& make_box) {
  std::optional<Box> box;
  const auto offer = [&](int class_id) {
    const float score = weight * sigmoid(logits[class_id]);
    if (!(score > request.confidence)) return;
    if (!box) box = make_box();
    candidates.push_back({*box, score, class_id});
  };
  if (!request.multi_label) return offer(logits.best(classes));
  const float floor = logit_floor(request.confidence / weight);
  for (int class_id = 0; class_id < classes; ++class_id) {
    if (logits[class_id] > floor) offer(class_id);
  }
}

float mean_of_bins(Channels logits, const std::vector<float>& bins) {
  const auto count = static_cast<int>(bins.size());
  const float largest = logits[logits.best(count)];
  float total = 0;
  float weighted = 0;
  for (int bin = 0; bin < count; ++bin) {
    const float share = std::exp(logits[bin] - largest);
    total += share;
    weighted += share * bins[bin];
  }
  return weighted / total;
}

}  // namespace

std::string DistanceHead::describe() const {
  if (bins.empty()) return "anchor-free, direct distances";
  return fmt::format("anchor-free, distances from {} bins", bins.size());
}

std::optional<Gate> DistanceHead::gate() const {
  return AnchorRecords{classes, 1, 0}.gate(class_output, /*logits=*/true, {box_output});
}

void DistanceHead::decode(std::span<const TensorView> outputs, const DecodeRequest& request,
                          Detections& candidates) const {
  const TensorView& scores = outputs[class_output];
  request.for_each_cell(scores, [&](int column, int row) {
    const Channels logits = channels_at(scores, column, row);
    offer_classes(logits, classes, 1, request, candidates, [&] {
      const Channels sides = channels_at(outputs[box_output], column, row);
      const auto distance = [&](int side) {
        return bins.empty() ? sides[side] : mean_of_bins(sides.from(side * std::ssize(bins)), bins);
      };
      const float x = static_cast<float>(column) + 0.5F;
      const float y = static_cast<float>(row) + 0.5F;
      return in_pixels({x - distance(0), y - distance(1), x + distance(2), y + distance(3)}, scores,
                       request);
    });
  });
}

void YoloxHead::decode(std::span<const TensorView> outputs, const DecodeRequest& request,
                       Detections& candidates) const {
  const TensorView& map = outputs[objectness_output];
  const auto decode_cell = [&](int column, int row, int /*anchor*/, Channels objectness) {
    const float weight = sigmoid(objectness[0]);
    if (!(weight > request.confidence)) return;
    const Channels logits = channels_at(outputs[class_output], column, row);
    offer_classes(logits, classes, weight, request, candidates, [&] {
      const Channels t = channels_at(outputs[box_output], column, row);
      return in_pixels(box_around(static_cast<float>(column) + t[0], static_cast<float>(row) + t[1],
                                  std::exp(t[2]), std::exp(t[3])),
                       map, request);
    });
  };
  AnchorRecords{1, 1, 0}.for_each_above(map, request, logit_floor(request.confidence), decode_cell);
}

std::string SharedClassHead::describe() const {
  return fmt::format("Yolo-FastestV2, {} anchors that share a softmax", anchors.size());
}

std::optional<Gate> SharedClassHead::gate() const {
  return AnchorRecords{static_cast<int>(anchors.size()), 1, 0}.gate(
      objectness_output, /*logits=*/true, {box_output, class_output});
}

void SharedClassHead::decode(std::span<const TensorView> outputs, const DecodeRequest& request,
                             Detections& candidates) const {
  const TensorView& map = outputs[objectness_output];
  const auto decode_anchor = [&](int column, int row, int anchor, Channels objectness) {
    const float weight = sigmoid(objectness[0]);
    if (!(weight > request.confidence)) return;
    const Channels t = channels_at(outputs[box_output], column, row).from(4 * anchor);
    const auto twice = [&](int field) { return 2 * sigmoid(t[field]); };
    const float x = static_cast<float>(column) + twice(0) - 0.5F;
    const float y = static_cast<float>(row) + twice(1) - 0.5F;
    const Box centre = in_pixels({x, y, x, y}, map, request);
    const Box box = box_around(centre.x1, centre.y1, twice(2) * twice(2) * anchors[anchor].width,
                               twice(3) * twice(3) * anchors[anchor].height);
    const Channels logits = channels_at(outputs[class_output], column, row);
    const int best = logits.best(classes);
    const float best_score = weight / logits.sum_of_exponentials(classes, logits[best]);
    for (int class_id = 0; class_id < classes; ++class_id) {
      if (!request.multi_label && class_id != best) continue;
      const float score = best_score * std::exp(logits[class_id] - logits[best]);
      if (score > request.confidence) candidates.push_back({box, score, class_id});
    }
  };
  AnchorRecords{static_cast<int>(anchors.size()), 1, 0}.for_each_above(
      map, request, logit_floor(request.confidence), decode_anchor);
}

}  // namespace oncelook
