#include "cpu/kernels/depthwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {
namespace {

// Slides along the row with one vector of channels. The weights stay in registers, and each input
// is loaded once and added to all the outputs under way whose windows hold it.
template <int kSize, int kStride>
void convolve_sliding(const DepthwiseRow& job) {
  constexpr int kAhead = (kSize - 1) / kStride;
  // A copy, so that the stores cannot be taken to change it.
  const DepthwiseRow row = job;
  const int left = row.window.source(row.first);
  // The outputs before this one read nothing past the right edge.
  const int inner = row.in_width - left < kSize
                        ? 0
                        : std::min(row.count, (row.in_width - left - kSize) / kStride + 1);
  const Floats slope = splat(row.slope);
  for_each_vector(row.channels, [&](int channel, auto io) ONCELOOK_LAMBDA {
    // A row outside the map is one inside it, with weights of zero.
    const float* lines[kSize];
    Floats weights[kSize][kSize];
    ONCELOOK_UNROLL for (int y = 0; y < kSize; ++y) {
      const bool inside = y < row.row_count;
      lines[y] = row.rows[inside ? y : 0] + channel;
      ONCELOOK_UNROLL for (int tap = 0; tap < kSize; ++tap) {
        weights[y][tap] =
            inside ? Whole{}.load(row.weights + (y * kSize + tap) * row.weight_stride + channel)
                   : hn::Zero(kFloats);
      }
    }
    const Floats bias = Whole{}.load(row.bias + channel);
    Floats sums[kAhead + 1];
    ONCELOOK_UNROLL for (Floats& sum : sums) sum = bias;
    // Adds input column x, which is under `tap` of the window of sums[0].
    const auto add_column = [&](int x, int tap, bool checked) ONCELOOK_LAMBDA {
      if (checked && (x < 0 || x >= row.in_width)) return;
      ONCELOOK_UNROLL for (int y = 0; y < kSize; ++y) {
        const Floats value = in_register(io.load(lines[y] + x * row.in_stride));
        ONCELOOK_UNROLL for (int i = 0; i <= kAhead; ++i) {
          if (i * kStride <= tap)
            sums[i] = hn::MulAdd(value, weights[y][tap - i * kStride], sums[i]);
        }
      }
    };
    const auto finish_output = [&](int output, bool checked) ONCELOOK_LAMBDA {
      ONCELOOK_UNROLL for (int tap = kSize - kStride; tap < kSize; ++tap) {
        add_column(left + output * kStride + tap, tap, checked);
      }
      io.store(leaky(sums[0], slope), row.out[output] + channel);
      ONCELOOK_UNROLL for (int i = 0; i < kAhead; ++i) sums[i] = sums[i + 1];
      sums[kAhead] = bias;
    };
    ONCELOOK_UNROLL for (int tap = 0; tap < kSize - kStride; ++tap)
        add_column(left + tap, tap, true);
    int output = 0;
    for (; output < inner; ++output) finish_output(output, false);
    for (; output < row.count; ++output) finish_output(output, true);
  });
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

DepthwiseKernel pick_depthwise(const Window& window) {
  const auto& [y, x] = window;
  if (y.size != x.size || x.dilation > 1 || x.stride > 2 || x.pad_before > x.size - x.stride ||
      y.dilation > 1 || std::max(y.pad_before, y.pad_after) >= y.size) {
    return convolve_any;
  }
  const bool strided = x.stride == 2;
  if (x.size == 3) return strided ? convolve_sliding<3, 2> : convolve_sliding<3, 1>;
  if (x.size == 5) return strided ? convolve_sliding<5, 2> : convolve_sliding<5, 1>;
  return x.size == 7 && !strided ? convolve_sliding<7, 1> : convolve_any;
}

}  // namespace
}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncelook::cpu {

HWY_EXPORT(pick_depthwise);

DepthwiseKernel depthwise_kernel(const Window& window) {
  return HWY_DYNAMIC_DISPATCH(pick_depthwise)(window);
}

}  // namespace oncelook::cpu
#endif
