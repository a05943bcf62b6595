#pragma once

#include "oncelook/draw.h"

namespace oncelook {

struct Pen {
  int line_width = 1;
  int font_size = 1;
};

/// Sizes follow the picture's, so that labels look alike once it is fitted to a screen.
Pen pen_for(const Image& image, const DrawOptions& options);

}  // namespace oncelook
