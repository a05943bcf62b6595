#include "heads/region.h"

#include <fmt/core.h>

#include <algorithm>

#include "geometry/overlap.h"

namespace oncelook {
namespace {

struct LikelyClass {
  int id;
  float probability;
};

// Only the best child of a likely class can be likely itself, so few softmaxes are needed.
LikelyClass most_specific_class(const WordTree& tree, Channels values) {
  std::vector<LikelyClass> likely{{-1, 1}};
  for (const WordTree::Siblings& group : tree.groups) {
    const auto parent = std::ranges::find(likely, group.parent, &LikelyClass::id);
    if (parent == likely.end()) continue;
    const Channels siblings = values.from(group.first);
    const int best = siblings.best(group.count);
    const float probability =
        parent->probability / siblings.sum_of_exponentials(group.count, siblings[best]);
    if (probability > 0.5F) likely.push_back({group.first + best, probability});
  }
  return likely.back();
}

}  // namespace

std::string RegionHead::describe() const {
  std::string text = fmt::format("region, {} anchors", anchors.size());
  if (tree) return text + fmt::format(", WordTree of {} groups", tree->groups.size());
  return softmax ? text + ", softmax" : text;
}

std::optional<Gate> RegionHead::gate() const {
  // A raw class value can be above 1, and lift a low objectness over the threshold.
  if (!softmax && !tree) return std::nullopt;
  return records().gate(output, /*logits=*/true);
}

void RegionHead::decode(std::span<const TensorView> outputs, const DecodeRequest& request,
                        Detections& candidates) const {
  const TensorView& map = outputs[output];
  const float cell_width = static_cast<float>(request.width) / static_cast<float>(map.shape[3]);
  const float cell_height = static_cast<float>(request.height) / static_cast<float>(map.shape[2]);
  const float least_objectness = softmax || tree ? request.confidence : 0;

  const auto decode_record = [&](int column, int row, int anchor, Channels record) {
    const float objectness = sigmoid(record[4]);
    if (!(objectness > least_objectness)) return;
    const Box box = box_around((static_cast<float>(column) + sigmoid(record[0])) * cell_width,
                               (static_cast<float>(row) + sigmoid(record[1])) * cell_height,
                               std::exp(record[2]) * anchors[anchor].width * cell_width,
                               std::exp(record[3]) * anchors[anchor].height * cell_height);
    const auto offer = [&](int class_id, float score) {
      if (score > request.confidence) candidates.push_back({box, score, class_id});
    };
    const Channels values = record.from(5);
    if (tree) {
      const LikelyClass found = most_specific_class(*tree, values);
      if (found.id >= 0) offer(found.id, found.probability);
      return;
    }
    const int best = values.best(classes);
    const float largest = values[best];
    const float weight =
        softmax ? objectness / values.sum_of_exponentials(classes, largest) : objectness;
    const auto score = [&](int class_id) {
      return weight * (softmax ? std::exp(values[class_id] - largest) : values[class_id]);
    };
    if (!request.multi_label) return offer(best, score(best));
    for (int class_id = 0; class_id < classes; ++class_id) offer(class_id, score(class_id));
  };
  records().for_each_above(map, request, logit_floor(least_objectness), decode_record);
}

}  // namespace oncelook
