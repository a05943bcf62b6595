#pragma once

#include "heads/anchor_grid.h"

// The heads whose boxes and classes come from separate maps. Every `..._output` is an index into
// the graph's outputs.
namespace oncelook {

/// One level of YOLOv6, v8 and their successors. A cell gives its distances to the left, top, right
/// and bottom of the box, in cells, and has no objectness.
struct DistanceHead final : Head {
  int box_output = 0;
  int class_output = 1;
  int classes = 0;
  /// A distance is the mean of these under a softmax. With none, the network gives it directly.
  std::vector<float> bins;

  std::string describe() const override;
  bool has_steep_scores() const override { return true; }
  void decode(std::span<const TensorView> outputs, const DecodeRequest& request,
              Detections& candidates) const override;
  std::optional<Gate> gate() const override;
};

/// One level of YOLOX. A cell gives the centre's offset and the logarithm of the size, in cells.
struct YoloxHead final : Head {
  int box_output = 0;
  int objectness_output = 1;
  int class_output = 2;
  int classes = 0;

  std::string describe() const override { return "YOLOX, anchor-free with objectness"; }
  bool has_steep_scores() const override { return true; }
  void decode(std::span<const TensorView> outputs, const DecodeRequest& request,
              Detections& candidates) const override;
  std::optional<Gate> gate() const override {
    return Gate{objectness_output, {0}, /*logits=*/true, {box_output, class_output}};
  }
};

/// One level of Yolo-FastestV2: YOLOv5's boxes, and one softmax that a cell's anchors share.
struct SharedClassHead final : Head {
  int box_output = 0;
  int objectness_output = 1;
  int class_output = 2;
  int classes = 0;
  /// In the pixels of the network's input.
  std::vector<Anchor> anchors;

  std::string describe() const override;
  void decode(std::span<const TensorView> outputs, const DecodeRequest& request,
              Detections& candidates) const override;
  std::optional<Gate> gate() const override;
};

}  // namespace oncelook
