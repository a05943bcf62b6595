#include "formats/onnx/family.h"

namespace oncelook::onnx {

InputRecipe recipe_of(Family family) {
  InputRecipe recipe{.resampler = Resampler::opencv,
                     .resize = ResizeMode::letterbox,
                     .letterbox = LetterboxStyle::ultralytics,
                     .fill = 114};
  switch (family) {
    case Family::ultralytics:
    case Family::yolov5:
      break;
    case Family::yolox:
      recipe.bgr = true;
      recipe.scale = 1;
      recipe.letterbox = LetterboxStyle::floor_top_left;
      break;
    case Family::darknet:
      return {};
    case Family::keras_v3:
      recipe.resampler = Resampler::pillow_bicubic;
      [[fallthrough]];
    case Family::tensorflow_v4:
      recipe.letterbox = LetterboxStyle::floor_centred;
      recipe.fill = 128;
      break;
    case Family::fastest_v2:
      recipe.bgr = true;
      recipe.resize = ResizeMode::stretch;
      break;
  }
  return recipe;
}

NmsRule nms_of(Family family) {
  NmsRule rule{.multi_label = family == Family::darknet || family == Family::keras_v3};
  if (family == Family::ultralytics) rule.threshold = 0.7F;
  if (family == Family::keras_v3) rule.threshold = 0.5F;
  if (family == Family::tensorflow_v4) rule.threshold = 0.213F;
  if (family == Family::fastest_v2) rule.threshold = 0.4F;
  return rule;
}

}  // namespace oncelook::onnx
