#pragma once

#include "geometry/input_recipe.h"
#include "oncelook/detection.h"

namespace oncelook {

/// Where a picture lands in the network's input, and the way back.
struct Placement {
  /// The pixels of the input that the picture covers.
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
  /// picture = (input - origin) * gain, as the model's own framework reckons it.
  double origin_x = 0;
  double origin_y = 0;
  double gain_x = 1;
  double gain_y = 1;

  /// From the input's pixels to the picture's, without clipping.
  Box to_picture(const Box& box) const;
  /// For an input that has lost so many columns and rows of a centred border.
  void crop_border(int columns, int rows) {
    left -= columns / 2;
    top -= rows / 2;
    origin_x -= columns / 2.0;
    origin_y -= rows / 2.0;
  }
};

Placement place(const InputRecipe& recipe, int picture_width, int picture_height);

}  // namespace oncelook
