#include "heads/detection.h"

#include <fmt/core.h>

#include "geometry/overlap.h"
#include "heads/anchor_grid.h"

namespace oncelook {

std::string DetectionHead::describe() const {
  return fmt::format("detection, {0}x{0} cells of {1} boxes", side, boxes_per_cell);
}

void DetectionHead::decode(std::span<const TensorView> outputs, const DecodeRequest& request,
                           Detections& candidates) const {
  const int cells = side * side;
  const Channels class_block{outputs[output].data, outputs[output].strides[1]};
  const Channels confidences = class_block.from(cells * classes);
  const Channels boxes = confidences.from(cells * boxes_per_cell);
  const auto width = static_cast<float>(request.width);
  const auto height = static_cast<float>(request.height);
  const auto centre = [this](int cell, float offset) {
    return (static_cast<float>(cell) + offset) / static_cast<float>(side);
  };
  // Without the squaring, nothing stops the network from giving a size below zero.
  const auto size = [this](float t) { return square_roots ? t * t : std::fmax(t, 0.0F); };

  for (int cell = 0; cell < cells; ++cell) {
    const Channels cell_classes = class_block.from(cell * classes);
    const int best = cell_classes.best(classes);
    const float largest = cell_classes[best];
    const float total = softmax ? cell_classes.sum_of_exponentials(classes, largest) : 1;
    for (int index = cell * boxes_per_cell; index < (cell + 1) * boxes_per_cell; ++index) {
      const Channels t = boxes.from(4 * index);
      const Box box =
          box_around(centre(cell % side, t[0]) * width, centre(cell / side, t[1]) * height,
                     size(t[2]) * width, size(t[3]) * height);
      for (int class_id = 0; class_id < classes; ++class_id) {
        if (!request.multi_label && class_id != best) continue;
        const float value = cell_classes[class_id];
        const float score =
            confidences[index] * (softmax ? std::exp(value - largest) / total : value);
        if (score > request.confidence) candidates.push_back({box, score, class_id});
      }
    }
  }
}

}  // namespace oncelook
