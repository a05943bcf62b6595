#pragma once

#include <string>

#include "oncelook/detection.h"

namespace oncelook {

/// A model family's way of thinning out its boxes.
struct NmsRule {
  enum class Measure {
    /// The network already gives one box for each object.
    none,
    iou,
    /// IoU less (centre distance² / enclosing diagonal²)^beta, on fractions of the picture.
    diou,
  };

  Measure measure = Measure::iou;
  float beta = 0.6F;
  /// A box goes when its measure with a better one is strictly above this.
  float threshold = 0.45F;
  /// Whether a box is reported once for each class that passes, or only for its best.
  bool multi_label = true;
};

struct NmsRequest {
  NmsRule rule;
  bool across_classes = false;
  int max_detections = 300;
  /// The picture's size, which DIoU's fractions refer to.
  int width = 1;
  int height = 1;
};

/// Sorts `boxes` by falling score, with ties in their given order, and keeps the survivors.
void suppress(Detections& boxes, const NmsRequest& request);

/// For example "IoU above 0.45, per class, every class of a box".
std::string describe(const NmsRule& rule);

}  // namespace oncelook
