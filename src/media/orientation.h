#pragma once

#include <string_view>

#include "oncelook/picture.h"

namespace oncelook {

inline constexpr std::string_view kExifSignature{"Exif\0\0", 6};

/// The orientation in an EXIF block, with or without its signature. 1 if it gives none.
int exif_orientation(std::string_view exif);

PictureSize upright_size(PictureSize stored, int orientation);
Image turn_upright(Image rgb, int orientation);

}  // namespace oncelook
