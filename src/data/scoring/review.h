#pragma once

#include <span>
#include <vector>

#include "oncelook/evaluation.h"

namespace oncelook {

/// A label and the detection that lies on it. A miss has no detection, a false alarm no label.
struct Pairing {
  const Label* label = nullptr;
  const Prediction* detection = nullptr;

  bool is_right() const {
    return label != nullptr && detection != nullptr && label->class_id == detection->class_id;
  }
};

/// For each picture, how its detections above `confidence` pair with its labels at IoU 0.5: first
/// within a class, then across classes. Ignored labels and what lies on them are left out.
std::vector<std::vector<Pairing>> review_pictures(const Split& split,
                                                  std::span<const Prediction> predictions,
                                                  double confidence);

}  // namespace oncelook
