#pragma once

#include <span>
#include <string>
#include <vector>

namespace oncelook {

/// Continuous corners: (0, 0) is the outer corner of the first pixel.
struct Box {
  float x1 = 0;
  float y1 = 0;
  float x2 = 0;
  float y2 = 0;

  [[nodiscard]] float width() const { return x2 - x1; }
  [[nodiscard]] float height() const { return y2 - y1; }
  [[nodiscard]] float area() const { return width() * height(); }
  bool operator==(const Box&) const = default;
};

struct Detection {
  Box box;
  float confidence = 0;
  int class_id = 0;

  bool operator==(const Detection&) const = default;
};

using Detections = std::vector<Detection>;

/// The class's entry in `names`, or its number if it has none.
inline std::string class_name(std::span<const std::string> names, int class_id) {
  const auto index = static_cast<size_t>(class_id);
  return index < names.size() ? names[index] : std::to_string(class_id);
}

}  // namespace oncelook
