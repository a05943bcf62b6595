#include "geometry/kernels/resample.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "geometry/kernels/resample.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oncelook::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Calls visit(tag, first) with whole vectors, and then with single lanes.
template <typename T, typename Visit>
HWY_INLINE void for_each_lane(int count, const Visit& visit) {
  constexpr hn::ScalableTag<T> kWhole;
  constexpr int kLanes = static_cast<int>(hn::MaxLanes(kWhole));
  int first = 0;
  for (; first + kLanes <= count; first += kLanes) visit(kWhole, first);
  for (; first < count; ++first) visit(hn::CappedTag<T, 1>(), first);
}

void reorder(const uint8_t* in, PixelFormat format, int width, int channels, bool bgr,
             uint8_t* out) {
  const int step = bytes_per_pixel(format);
  const bool blue_first = format == PixelFormat::bgr || format == PixelFormat::bgra;
  if (channels == 1) {
    // Rec. 601, in OpenCV's fixed point.
    for (const uint8_t* end = out + width; out != end; in += step) {
      const int sum = 9798 * in[blue_first ? 2 : 0] + 19235 * in[1] + 3735 * in[blue_first ? 0 : 2];
      *out++ = static_cast<uint8_t>((sum + (1 << 14)) >> 15);
    }
    return;
  }
  for_each_lane<uint8_t>(width, [&](auto tag, std::ptrdiff_t x) HWY_ATTR {
    hn::Vec<decltype(tag)> first, second, third, alpha;
    if (step == 1) first = second = third = hn::LoadU(tag, in + x);
    if (step == 3) hn::LoadInterleaved3(tag, in + 3 * x, first, second, third);
    if (step == 4) hn::LoadInterleaved4(tag, in + 4 * x, first, second, third, alpha);
    if (blue_first != bgr) std::swap(first, third);
    hn::StoreInterleaved3(first, second, third, tag, out + 3 * x);
  });
}

void widen(const uint8_t* in, int count, float scale, float* out) {
  for_each_lane<float>(count, [&](auto tag, int i) HWY_ATTR {
    const hn::RebindToSigned<decltype(tag)> ints;
    const auto levels =
        hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint8_t, decltype(tag)>(), in + i));
    hn::StoreU(hn::Mul(hn::ConvertTo(tag, levels), hn::Set(tag, scale)), tag, out + i);
  });
}

template <typename Tag>
HWY_INLINE hn::Vec<Tag> to_level(Tag tag, hn::Vec<Tag> value) {
  const auto rounded = hn::Floor(hn::Add(value, hn::Set(tag, 0.5F)));
  return hn::Min(hn::Max(rounded, hn::Zero(tag)), hn::Set(tag, 255));
}

// A pixel to a vector: the lanes past its channels are overwritten by the next pixel.
template <int kTaps>
HWY_INLINE void filter_across(const float* in, const AxisFilter& filter, int channels, float* out) {
  constexpr hn::CappedTag<float, kRowSlack> kPixel;
  const int taps = kTaps > 0 ? kTaps : filter.taps;
  const float* weights = filter.weights.data();
  for (const int first : filter.first) {
    const float* source = in + std::ptrdiff_t{first} * channels;
    for (int c = 0; c < (hn::MaxLanes(kPixel) > 1 ? 1 : channels); ++c) {
      auto sum = hn::Mul(hn::LoadU(kPixel, source + c), hn::Set(kPixel, weights[0]));
      for (int tap = 1; tap < taps; ++tap) {
        sum = hn::MulAdd(hn::LoadU(kPixel, source + tap * channels + c),
                         hn::Set(kPixel, weights[tap]), sum);
      }
      hn::StoreU(sum, kPixel, out + c);
    }
    weights += taps;
    out += channels;
  }
}

void across(Resampler resampler, const float* in, const AxisFilter& filter, int channels,
            float* out) {
  if (filter.taps == 2) {
    filter_across<2>(in, filter, channels, out);
  } else {
    filter_across<0>(in, filter, channels, out);
  }
  if (resampler != Resampler::pillow_bicubic) return;
  for_each_lane<float>(static_cast<int>(filter.first.size()) * channels,
                       [&](auto tag, int i) HWY_ATTR {
                         hn::StoreU(to_level(tag, hn::LoadU(tag, out + i)), tag, out + i);
                       });
}

// OpenCV's weights are whole numbers that sum to 2048, and it drops bits at each stage.
void down_as_opencv(const float* const* rows, const float* weights, int taps, int count,
                    float scale, float* out) {
  for_each_lane<float>(count, [&](auto tag, int i) HWY_ATTR {
    const hn::RebindToSigned<decltype(tag)> ints;
    auto sum = hn::Set(ints, 2);
    for (int tap = 0; tap < taps; ++tap) {
      const auto value = hn::ShiftRight<4>(hn::ConvertTo(ints, hn::LoadU(tag, rows[tap] + i)));
      const auto weight = hn::Set(ints, static_cast<int>(weights[tap]));
      sum = hn::Add(sum, hn::ShiftRight<16>(hn::Mul(value, weight)));
    }
    hn::StoreU(hn::Mul(hn::ConvertTo(tag, hn::ShiftRight<2>(sum)), hn::Set(tag, scale)), tag,
               out + i);
  });
}

void down(Resampler resampler, const float* const* rows, const float* weights, int taps, int count,
          float scale, float* out) {
  if (resampler == Resampler::opencv) return down_as_opencv(rows, weights, taps, count, scale, out);
  for_each_lane<float>(count, [&](auto tag, int i) HWY_ATTR {
    auto sum = hn::Zero(tag);
    for (int tap = 0; tap < taps; ++tap) {
      sum = hn::MulAdd(hn::LoadU(tag, rows[tap] + i), hn::Set(tag, weights[tap]), sum);
    }
    if (resampler == Resampler::pillow_bicubic) sum = to_level(tag, sum);
    hn::StoreU(hn::Mul(sum, hn::Set(tag, scale)), tag, out + i);
  });
}

const ResampleKernels* resample_table() {
  static constexpr ResampleKernels kKernels{reorder, widen, across, down};
  return &kKernels;
}

}  // namespace
}  // namespace oncelook::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncelook {

HWY_EXPORT(resample_table);

const ResampleKernels& resample_kernels() {
  return *HWY_DYNAMIC_DISPATCH(resample_table)();
}

}  // namespace oncelook
#endif
