#include "geometry/placement.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace oncelook {
namespace {

void centre_in(const InputRecipe& recipe, Placement& placement) {
  placement.left = (recipe.width - placement.width) / 2;
  placement.top = (recipe.height - placement.height) / 2;
}

// Darknet maps boxes back by the size that it really drew.
Placement place_as_darknet(const InputRecipe& recipe, int64_t width, int64_t height) {
  Placement placement{.width = recipe.width, .height = recipe.height};
  if (recipe.resize == ResizeMode::letterbox) {
    if (recipe.width * height < recipe.height * width) {
      placement.height = std::max(1, static_cast<int>(height * recipe.width / width));
    } else {
      placement.width = std::max(1, static_cast<int>(width * recipe.height / height));
    }
  }
  centre_in(recipe, placement);
  placement.origin_x = (recipe.width - placement.width) / 2.0;
  placement.origin_y = (recipe.height - placement.height) / 2.0;
  placement.gain_x = static_cast<double>(width) / placement.width;
  placement.gain_y = static_cast<double>(height) / placement.height;
  return placement;
}

// The Python frameworks map boxes back by the one ratio that they aimed at.
Placement place_by_ratio(const InputRecipe& recipe, double width, double height) {
  const double ratio = std::min(recipe.width / width, recipe.height / height);
  const auto scaled = [&](double extent) {
    // Python rounds halves to even, as nearbyint does.
    const bool nearest = recipe.letterbox == LetterboxStyle::ultralytics;
    return std::max(1, static_cast<int>(nearest ? std::nearbyint(extent * ratio) : extent * ratio));
  };
  Placement placement{.width = scaled(width), .height = scaled(height)};
  if (recipe.letterbox != LetterboxStyle::floor_top_left) centre_in(recipe, placement);
  placement.origin_x = placement.left;
  placement.origin_y = placement.top;
  placement.gain_x = placement.gain_y = 1 / ratio;
  return placement;
}

}  // namespace

Box Placement::to_picture(const Box& box) const {
  const auto x = [this](float input) { return static_cast<float>((input - origin_x) * gain_x); };
  const auto y = [this](float input) { return static_cast<float>((input - origin_y) * gain_y); };
  return {x(box.x1), y(box.y1), x(box.x2), y(box.y2)};
}

Placement place(const InputRecipe& recipe, int picture_width, int picture_height) {
  if (recipe.resize == ResizeMode::stretch || recipe.letterbox == LetterboxStyle::darknet) {
    return place_as_darknet(recipe, picture_width, picture_height);
  }
  return place_by_ratio(recipe, picture_width, picture_height);
}

}  // namespace oncelook
