#pragma once

#include <cstddef>

namespace oncelook::cpu {

/// A run of pixels with their channels innermost. `stride` counts floats from one to the next.
struct Pixels {
  float* data = nullptr;
  std::ptrdiff_t stride = 0;

  float* operator[](std::ptrdiff_t pixel) const { return data + pixel * stride; }
  Pixels from(std::ptrdiff_t pixel, int channel = 0) const {
    return data == nullptr ? Pixels{} : Pixels{(*this)[pixel] + channel, stride};
  }
};

/// A feature map, channels last. A stride above `channels` makes it a part of a wider map.
struct Map {
  Pixels pixels;
  int height = 0;
  int width = 0;
  int channels = 0;

  int cells() const { return height * width; }
  Pixels at(int y, int x = 0, int channel = 0) const {
    return pixels.from(std::ptrdiff_t{y} * width + x, channel);
  }
  Map part(int first_channel, int count) const {
    return {pixels.from(0, first_channel), height, width, count};
  }
};

}  // namespace oncelook::cpu
