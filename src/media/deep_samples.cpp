#include "media/deep_samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace oncelook {
namespace {

template <typename Sample, typename ToByte>
void fill_rgb(std::span<const Sample> samples, StoredPicture& picture, const ToByte& to_byte) {
  picture.rgb = Image(picture.size.width, picture.size.height);
  uint8_t* out = picture.rgb.row(0);
  if (std::ssize(samples) == int64_t{picture.size.width} * picture.size.height) {
    for (const Sample sample : samples) out = std::fill_n(out, 3, to_byte(sample));
  } else {
    std::ranges::transform(samples, out, to_byte);
  }
}

// A sensor's few hot pixels must not darken all the others.
constexpr int64_t kSamplesPerHotOne = 100'000;

int depth_of(std::span<const uint16_t> samples) {
  const auto is_needed = [samples](int bits) {
    const auto brighter = [bits](uint16_t sample) { return sample >> (bits - 2) != 0; };
    return std::ranges::count_if(samples, brighter) > std::ssize(samples) / kSamplesPerHotOne;
  };
  int bits = 16;
  while (bits > 8 && !is_needed(bits)) bits -= 2;
  return bits;
}

}  // namespace

void reduce_to_8_bits(std::span<const uint16_t> samples, StoredPicture& picture) {
  unsigned used = 0;
  unsigned unequal_bytes = 0;
  for (const unsigned sample : samples) {
    used |= sample;
    unequal_bytes |= (sample >> 8) ^ (sample & 0xFF);
  }
  // 8-bit values times 257 or 256 are at full scale, however dark the picture is.
  const bool widened = unequal_bytes == 0 || (used & 0xFF) == 0;
  const int bits = widened ? 16 : depth_of(samples);
  if (bits < 16) {
    picture.note =
        fmt::format("The 16-bit samples are {} below {}, so they are read as {}-bit data.",
                    used >> bits == 0 ? "all" : "nearly all", 1 << bits, bits);
  }
  fill_rgb(samples, picture, [shift = bits - 8](uint16_t sample) {
    return static_cast<uint8_t>(std::min(sample >> shift, 255));
  });
}

void reduce_to_8_bits(std::span<const float> samples, StoredPicture& picture) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const double sample : samples) {
    if (!std::isfinite(sample)) continue;
    low = std::min(low, sample);
    high = std::max(high, sample);
  }
  if (low >= 0 && high <= 1) {
    low = 0;
    high = 1;
  } else {
    picture.note = "The samples have no fixed range, so the least is black and the greatest white.";
  }
  fill_rgb(samples, picture, [low, scale = high > low ? 255 / (high - low) : 0](float sample) {
    const double value = (sample - low) * scale + 0.5;
    return static_cast<uint8_t>(value > 0 ? std::min(value, 255.0) : 0);
  });
}

}  // namespace oncelook
