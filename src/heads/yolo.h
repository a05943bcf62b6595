#pragma once

#include "heads/anchor_grid.h"

namespace oncelook {

/// The anchor head of YOLOv3 to v7. Each anchor has x, y, width, height, objectness and then a
/// score for each class.
struct YoloHead final : Head {
  /// An index into the graph's outputs.
  int output = 0;
  int classes = 0;
  /// This head's anchors, in the pixels of the network's input.
  std::vector<Anchor> anchors;
  /// Widens the range of a centre about the middle of its cell.
  float scale_x_y = 1;
  /// A size is the anchor's times (2 sigmoid(t))², as in v5, scaled v4 and v7, instead of e^t.
  bool new_coords = false;
  /// False when the network has already applied the sigmoid to every channel that needs it.
  bool logits = true;
  /// Each of the four box values is followed by its uncertainty, which lowers the scores.
  bool gaussian = false;

  AnchorRecords records() const;

  std::string describe() const override;
  void decode(std::span<const TensorView> outputs, const DecodeRequest& request,
              Detections& candidates) const override;
  std::optional<Gate> gate() const override { return records().gate(output, logits); }
};

}  // namespace oncelook
