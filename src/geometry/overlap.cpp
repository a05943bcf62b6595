#include "geometry/overlap.h"

#include <cmath>

namespace oncelook {

float centre_distance_ratio(const Box& a, const Box& b) {
  const float width = std::max(a.x2, b.x2) - std::min(a.x1, b.x1);
  const float height = std::max(a.y2, b.y2) - std::min(a.y1, b.y1);
  const float dx = ((a.x1 - b.x1) + (a.x2 - b.x2)) / 2;
  const float dy = ((a.y1 - b.y1) + (a.y2 - b.y2)) / 2;
  const float diagonal = width * width + height * height;
  return diagonal > 0 ? (dx * dx + dy * dy) / diagonal : 0;
}

float diou(const Box& a, const Box& b, float beta) {
  return iou(a, b) - std::pow(centre_distance_ratio(a, b), beta);
}

}  // namespace oncelook
