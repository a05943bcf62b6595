#pragma once

#include "heads/anchor_grid.h"

namespace oncelook {

/// YOLO9000's hierarchy of classes, as runs of siblings that each share one softmax. A parent is
/// in an earlier run than its children.
struct WordTree {
  struct Siblings {
    int first = 0;
    int count = 0;
    /// A class, or -1 for the roots.
    int parent = -1;
  };
  std::vector<Siblings> groups;
};

/// The head of YOLOv2 and YOLO9000. Each anchor has x, y, width, height, objectness and then a
/// value for each class.
struct RegionHead final : Head {
  /// An index into the graph's outputs.
  int output = 0;
  int classes = 0;
  /// In grid cells.
  std::vector<Anchor> anchors;
  /// False takes the class values as they are.
  bool softmax = true;
  /// With a tree, a box gets the most specific class whose probability is above one half, and that
  /// probability as its score.
  std::optional<WordTree> tree;

  AnchorRecords records() const { return {static_cast<int>(anchors.size()), 5 + classes, 4}; }

  std::string describe() const override;
  void decode(std::span<const TensorView> outputs, const DecodeRequest& request,
              Detections& candidates) const override;
  std::optional<Gate> gate() const override;
};

}  // namespace oncelook
