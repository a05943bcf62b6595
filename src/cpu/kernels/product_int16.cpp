// Without this, GCC copies every int16 sum to another register and back, which halves the speed.
#ifndef __clang__
#pragma GCC optimize("no-tree-coalesce-vars")
#endif

#include "cpu/kernels/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/product_int16.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/quantize-inl.h"
#include "cpu/kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {
namespace {

#if ONCELOOK_INT16
constexpr bool kHasVnni = HWY_TARGET <= HWY_AVX3_DL;

// The bits travel as floats, so that both kinds of product share their loops. The instructions are
// spelt out because Highway 1.0 checks the CPU for VNNI, but does not let the compiler use it.
struct Int16 {
  static constexpr bool kScaled = true;

  static HWY_INLINE Floats add(Floats a, Floats b, Floats sum) {
    auto total = sum.raw;
    if constexpr (kHasVnni) {
      asm("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(a.raw), "v"(b.raw));
    } else {
      decltype(total) products;
      asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
          : "+v"(total), "=&v"(products)
          : "v"(a.raw), "v"(b.raw));
    }
    return Floats{total};
  }

  static HWY_INLINE Floats to_floats(Floats sum) {
    decltype(sum.raw) value;
    asm("vcvtdq2ps %1, %0" : "=v"(value) : "v"(sum.raw));
    return Floats{value};
  }
};

const Int16Kernels* int16_table() {
  static constexpr Int16Kernels kKernels{kHasVnni ? 2.0F : 1.5F, multiply<Int16>, quantize_rows,
                                         quantize_panel};
  return &kKernels;
}
#else
const Int16Kernels* int16_table() {
  return nullptr;
}
#endif

}  // namespace
}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncelook::cpu {

HWY_EXPORT(int16_table);

const Int16Kernels* int16_kernels() {
  return HWY_DYNAMIC_DISPATCH(int16_table)();
}

}  // namespace oncelook::cpu
#endif
