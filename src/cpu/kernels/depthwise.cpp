#include "cpu/kernels/depthwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {
namespace {

// Neighbouring outputs share their loads.
constexpr int kBlock = 5;

template <int kSize, int kStride, bool kAtEdge>
HWY_INLINE void convolve_block(const DepthwiseRow& row, int column, int count) {
  constexpr int kSpan = (kBlock - 1) * kStride + kSize;
  const int left = row.window.source(row.first + column);
  for_each_vector(row.channels, [&](int channel, auto io) ONCELOOK_LAMBDA {
    Floats sums[kBlock];
    ONCELOOK_UNROLL for (Floats& sum : sums) sum = Whole{}.load(row.bias + channel);
    const float* weights = row.weights + channel;
    for (int y = 0; y < row.row_count; ++y) {
      Floats taps[kSize];
      ONCELOOK_UNROLL for (int tap = 0; tap < kSize; ++tap, weights += row.weight_stride) {
        taps[tap] = Whole{}.load(weights);
      }
      const float* in = row.rows[y] + channel;
      ONCELOOK_UNROLL for (int x = 0; x < kSpan; ++x) {
        if (kAtEdge && static_cast<unsigned>(left + x) >= static_cast<unsigned>(row.in_width)) {
          continue;
        }
        const Floats value = io.load(in + (left + x) * row.in_stride);
        ONCELOOK_UNROLL for (int i = 0; i < kBlock; ++i) {
          const int tap = x - i * kStride;
          if (tap >= 0 && tap < kSize) sums[i] = hn::MulAdd(value, taps[tap], sums[i]);
        }
      }
    }
    ONCELOOK_UNROLL for (int i = 0; i < kBlock; ++i) {
      if (kAtEdge && i >= count) break;
      io.store(leaky(sums[i], splat(row.slope)), row.out[column + i] + channel);
    }
  });
}

template <int kSize, int kStride>
void convolve_blocks(const DepthwiseRow& job) {
  // A copy, so that the stores cannot be taken to change it.
  const DepthwiseRow row = job;
  for (int column = 0; column < row.count; column += kBlock) {
    const int count = std::min(kBlock, row.count - column);
    if (count == kBlock && row.window.source(row.first + column) >= 0 &&
        row.window.source(row.first + column + kBlock - 1, kSize - 1) < row.in_width) {
      convolve_block<kSize, kStride, false>(row, column, count);
    } else {
      convolve_block<kSize, kStride, true>(row, column, count);
    }
  }
}

void convolve_any(const DepthwiseRow& row) {
  for (int column = 0; column < row.count; ++column) {
    for_each_vector(row.channels, [&](int channel, auto io) ONCELOOK_LAMBDA {
      Floats sum = Whole{}.load(row.bias + channel);
      const float* weights = row.weights + channel;
      for (int y = 0; y < row.row_count; ++y) {
        for (int tap = 0; tap < row.window.size; ++tap, weights += row.weight_stride) {
          const int x = row.window.source(row.first + column, tap);
          if (x < 0 || x >= row.in_width) continue;
          sum = hn::MulAdd(io.load(row.rows[y] + x * row.in_stride + channel),
                           Whole{}.load(weights), sum);
        }
      }
      io.store(leaky(sum, splat(row.slope)), row.out[column] + channel);
    });
  }
}

DepthwiseKernel pick_depthwise(const WindowAxis& window) {
  if (window.dilation > 1 || window.stride > 2) return convolve_any;
  const bool strided = window.stride == 2;
  if (window.size == 3) return strided ? convolve_blocks<3, 2> : convolve_blocks<3, 1>;
  if (window.size == 5) return strided ? convolve_blocks<5, 2> : convolve_blocks<5, 1>;
  return window.size == 7 && !strided ? convolve_blocks<7, 1> : convolve_any;
}

}  // namespace
}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncelook::cpu {

HWY_EXPORT(pick_depthwise);

DepthwiseKernel depthwise_kernel(const WindowAxis& window) {
  return HWY_DYNAMIC_DISPATCH(pick_depthwise)(window);
}

}  // namespace oncelook::cpu
#endif
