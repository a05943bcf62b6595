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

float dot(const float* a, const float* b, int count) {
  Floats sum = hn::Zero(kFloats);
  for_each_vector(count, [&](int i, auto io) ONCELOOK_LAMBDA {
    sum = hn::MulAdd(io.load(a + i), io.load(b + i), sum);
  });
  return hn::GetLane(hn::SumOfLanes(kFloats, sum));
}

const ProductKernels* product_table() {
  static constexpr ProductKernels kKernels{HWY_TARGET, kLanes, kPanelVectors, multiply<Float32>, dot};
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
