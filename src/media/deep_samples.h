#pragma once

#include <cstdint>
#include <span>

#include "media/codec.h"

namespace oncelook {

// These fill `picture.rgb` from one sample a pixel or three, and `picture.note` if they assume.

/// Cameras and microscopes store 10, 12 or 14 bits in the low end of 16 and seldom say so. The
/// depth is taken to be the least even one that holds the samples, a few hot pixels aside.
void reduce_to_8_bits(std::span<const uint16_t> samples, StoredPicture& picture);

/// Values from 0 to 1 keep that scale. Any other range is stretched from its least to its greatest.
void reduce_to_8_bits(std::span<const float> samples, StoredPicture& picture);

}  // namespace oncelook
