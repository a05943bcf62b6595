#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "oncelook/image.h"

namespace oncelook::testing {

inline std::vector<int> values_of(ImageView image) {
  std::vector<int> values;
  for (int y = 0; y < image.height; ++y) {
    values.insert(values.end(), image.row(y),
                  image.row(y) + image.width * bytes_per_pixel(image.format));
  }
  return values;
}

inline Image noise_image(int width, int height, PixelFormat format = PixelFormat::rgb) {
  Image image(width, height, format);
  std::minstd_rand random(width * 1000 + height);
  std::generate(image.row(0), image.row(height), [&random] { return random() >> 8; });
  return image;
}

inline Image flat_image(int width, int height, uint8_t value,
                        PixelFormat format = PixelFormat::rgb) {
  Image image(width, height, format);
  std::fill(image.row(0), image.row(height), value);
  return image;
}

}  // namespace oncelook::testing
