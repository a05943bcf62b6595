#include "cpu/kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/product.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {
namespace {

struct Float32 {
  static constexpr bool kScaled = false;
  static HWY_INLINE Floats add(Floats a, Floats b, Floats sum) { return hn::MulAdd(a, b, sum); }
};

// Each round deals the even lanes to the first half of the vectors, and the odd ones to the second.
HWY_INLINE void transpose_square([[maybe_unused]] Floats (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  ONCELOOK_UNROLL for (int round = 1; round < kLanes; round *= 2) {
    Floats dealt[kLanes];
    ONCELOOK_UNROLL for (int i = 0; i < kLanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(kFloats, square[2 * i + 1], square[2 * i]);
      dealt[i + kLanes / 2] = hn::ConcatOdd(kFloats, square[2 * i + 1], square[2 * i]);
    }
    ONCELOOK_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = dealt[i];
  }
#endif
}

void transpose(const Rows& rows, int count, const float* factors, float* panel) {
  const std::ptrdiff_t width = (count + kLanes - 1) / kLanes * kLanes;
  for (int first = 0; first < count; first += kLanes) {
    const int filled = std::min(kLanes, count - first);
    const Floats factor = Partial{filled}.load(factors + first);
    const float* start[1];
    rows.find(first, 0, start);
    for_each_vector(rows.words, [&](int k, auto io) ONCELOOK_LAMBDA {
      Floats square[kLanes];
      ONCELOOK_UNROLL for (int i = 0; i < kLanes; ++i) {
        square[i] = io.load(start[0] + std::min(i, filled - 1) * (rows.stride / 4) + k);
      }
      transpose_square(square);
      ONCELOOK_UNROLL for (int i = 0; i < kLanes; ++i) {
        if (k + i < rows.words)
          Whole{}.store(hn::Mul(square[i], factor), panel + (k + i) * width + first);
      }
    });
  }
}

float dot(const float* a, const float* b, int count) {
  Floats sum = hn::Zero(kFloats);
  for_each_vector(count, [&](int i, auto io) ONCELOOK_LAMBDA {
    sum = hn::MulAdd(io.load(a + i), io.load(b + i), sum);
  });
  return hn::GetLane(hn::SumOfLanes(kFloats, sum));
}

const ProductKernels* product_table() {
  static constexpr ProductKernels kKernels{HWY_TARGET,        kLanes,    kPanelVectors,
                                           multiply<Float32>, transpose, dot};
  return &kKernels;
}

}  // namespace
}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncelook::cpu {

HWY_EXPORT(product_table);

const ProductKernels& product_kernels() {
  return *HWY_DYNAMIC_DISPATCH(product_table)();
}

}  // namespace oncelook::cpu
#endif
