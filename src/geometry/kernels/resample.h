#pragma once

#include <cstdint>

#include "geometry/resample.h"

namespace oncelook {

/// Floats past its end that a row of floats must have, for the kernels to read and write.
inline constexpr int kRowSlack = 4;

struct ResampleKernels {
  /// To three channels in this order, or to one of grey.
  void (*reorder)(const uint8_t* in, PixelFormat format, int width, int channels, bool bgr,
                  uint8_t* out);
  void (*widen)(const uint8_t* in, int count, float scale, float* out);
  void (*across)(Resampler resampler, const float* in, const AxisFilter& filter, int channels,
                 float* out);
  void (*down)(Resampler resampler, const float* const* rows, const float* weights, int taps,
               int count, float scale, float* out);
};

const ResampleKernels& resample_kernels();

}  // namespace oncelook
