#include "geometry/input_recipe.h"

#include <fmt/core.h>

#include <array>

namespace oncelook {

std::string describe(const InputRecipe& recipe) {
  constexpr std::array kResamplers{"Darknet's bilinear", "OpenCV's bilinear", "Pillow's bicubic"};
  const char* order = recipe.bgr ? "BGR" : "RGB";
  const char* where = recipe.letterbox == LetterboxStyle::floor_top_left ? " at the top left" : "";
  const std::string fit = recipe.resize == ResizeMode::stretch
                              ? "stretched"
                              : fmt::format("letterboxed{} on level {:g}", where, recipe.fill);
  return fmt::format("{}x{} {}, 0 to {:.4g}, {}, {}", recipe.width, recipe.height,
                     recipe.channels == 1 ? "grey" : order, recipe.scale * 255, fit,
                     kResamplers[static_cast<size_t>(recipe.resampler)]);
}

}  // namespace oncelook
