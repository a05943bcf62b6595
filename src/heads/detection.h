#pragma once

#include "heads/head.h"

namespace oncelook {

/// The head of YOLOv1. Its input is 1 x values() x 1 x 1, in three blocks: the class values of
/// every cell, then the confidence of every box, then every box.
struct DetectionHead final : Head {
  /// An index into the graph's outputs.
  int output = 0;
  int classes = 0;
  /// The grid is side x side.
  int side = 7;
  int boxes_per_cell = 2;
  /// Whether the network predicts the square roots of width and height.
  bool square_roots = true;
  bool softmax = false;

  int64_t values() const { return int64_t{side} * side * (classes + 5 * boxes_per_cell); }

  std::string describe() const override;
  void decode(std::span<const TensorView> outputs, const DecodeRequest& request,
              Detections& candidates) const override;
};

}  // namespace oncelook
