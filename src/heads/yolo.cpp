#include "heads/yolo.h"

#include <fmt/core.h>

#include "geometry/overlap.h"

namespace oncelook {

AnchorRecords YoloHead::records() const {
  const int box_values = gaussian ? 8 : 4;
  return {static_cast<int>(anchors.size()), box_values + 1 + classes, box_values};
}

std::string YoloHead::describe() const {
  std::string text = fmt::format("{}yolo, {} anchors", gaussian ? "Gaussian " : "", anchors.size());
  if (scale_x_y != 1) text += fmt::format(", scale_x_y {}", scale_x_y);
  return new_coords ? text + ", new_coords" : text;
}

void YoloHead::decode(std::span<const TensorView> outputs, const DecodeRequest& request,
                      Detections& candidates) const {
  const TensorView& map = outputs[output];
  const float cell_width = static_cast<float>(request.width) / static_cast<float>(map.shape[3]);
  const float cell_height = static_cast<float>(request.height) / static_cast<float>(map.shape[2]);
  const AnchorRecords layout = records();

  const auto squash = [this](float stored) { return logits ? sigmoid(stored) : stored; };
  const auto stored_floor = [this](float probability) {
    return logits ? logit_floor(probability) : probability * (1 - 1e-6F);
  };
  const auto offset = [&](float t) { return scale_x_y * squash(t) - (scale_x_y - 1) / 2; };
  const auto growth = [&](float t) {
    if (!new_coords) return std::exp(t);
    const float root = 2 * squash(t);
    return root * root;
  };

  const auto decode_record = [&](int column, int row, int anchor, Channels record) {
    float weight = squash(record[layout.objectness]);
    if (!(weight > request.confidence)) return;
    if (gaussian) {
      weight *=
          1 - (squash(record[1]) + squash(record[3]) + squash(record[5]) + squash(record[7])) / 4;
    }
    const Channels place{record.first, record.stride * (gaussian ? 2 : 1)};
    const Box box = box_around((static_cast<float>(column) + offset(place[0])) * cell_width,
                               (static_cast<float>(row) + offset(place[1])) * cell_height,
                               growth(place[2]) * anchors[anchor].width,
                               growth(place[3]) * anchors[anchor].height);
    const Channels scores = record.from(layout.objectness + 1);
    const auto offer = [&](int class_id) {
      const float score = weight * squash(scores[class_id]);
      if (score > request.confidence) candidates.push_back({box, score, class_id});
    };
    if (!request.multi_label) return offer(scores.best(classes));
    const float floor = stored_floor(request.confidence / weight);
    for (int class_id = 0; class_id < classes; ++class_id) {
      if (scores[class_id] > floor) offer(class_id);
    }
  };
  layout.for_each_above(map, request, stored_floor(request.confidence), decode_record);
}

}  // namespace oncelook
