#pragma once

#include <algorithm>

#include "oncelook/detection.h"

namespace oncelook {

inline float intersection_area(const Box& a, const Box& b) {
  const float width = std::min(a.x2, b.x2) - std::max(a.x1, b.x1);
  const float height = std::min(a.y2, b.y2) - std::max(a.y1, b.y1);
  return width > 0 && height > 0 ? width * height : 0;
}

/// Intersection over union. Boxes of no size overlap nothing.
inline float iou(const Box& a, const Box& b) {
  const float shared = intersection_area(a, b);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

/// The squared distance of the centres over the squared diagonal of the enclosing box.
float centre_distance_ratio(const Box& a, const Box& b);

/// Distance IoU: iou() less centre_distance_ratio() to the power `beta`. Unlike IoU, it changes
/// when one axis is stretched.
float diou(const Box& a, const Box& b, float beta = 1);

inline Box box_around(float centre_x, float centre_y, float width, float height) {
  return {centre_x - width / 2, centre_y - height / 2, centre_x + width / 2, centre_y + height / 2};
}

}  // namespace oncelook
