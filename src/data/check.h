#pragma once

#include <optional>

#include "oncelook/dataset.h"
#include "oncelook/picture.h"

namespace oncelook {

/// A finding if a sample's labels were made for a picture of another size.
std::optional<Finding> check_picture_size(const Sample& sample, PictureSize upright);

}  // namespace oncelook
