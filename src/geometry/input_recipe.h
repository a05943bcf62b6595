#pragma once

#include <string>

#include "oncelook/model.h"

namespace oncelook {

enum class Resampler {
  /// Bilinear on floats, with the corner pixels aligned.
  darknet,
  /// Bilinear between pixel centres, rounded to 8 bits.
  opencv,
  /// Bicubic, widened when shrinking, rounded to 8 bits.
  pillow_bicubic,
};

/// How a letterbox sizes and places the picture. Each follows one framework's rounding.
enum class LetterboxStyle {
  /// Whole-number division; centred. Boxes map back by half the padding, not rounded.
  darknet,
  /// Rounded to nearest; centred, with an odd pixel right or below.
  ultralytics,
  /// Rounded down; centred, with an odd pixel right or below.
  floor_centred,
  /// Rounded down; in the top left corner.
  floor_top_left,
};

/// How a picture becomes the network's input.
struct InputRecipe {
  int width = 0;
  int height = 0;
  /// 3, or 1 for a network that takes grey.
  int channels = 3;
  bool bgr = false;
  /// Multiplies the 8-bit levels: 1/255 gives the range from 0 to 1.
  float scale = 1.0F / 255;
  Resampler resampler = Resampler::darknet;
  ResizeMode resize = ResizeMode::stretch;
  LetterboxStyle letterbox = LetterboxStyle::darknet;
  /// The letterbox's border, in 8-bit levels.
  float fill = 127.5F;
  /// Above 0, the letterbox is padded only to the next multiple of this, so that the input's size
  /// follows the picture's shape and `width` and `height` are its limits.
  int pad_multiple = 0;
};

/// For example "416x416 RGB, 0 to 1, stretched, Darknet's bilinear".
std::string describe(const InputRecipe& recipe);

}  // namespace oncelook
