// What the kernels share. Highway includes this
// file again for each instruction set.
#if defined(ONCELOOK_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONCELOOK_VECTORS_INL_H
#undef ONCELOOK_VECTORS_INL_H
#else
#define ONCELOOK_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "cpu/kernels/unroll.h"

#define ONCELOOK_LAMBDA __attribute__((always_inline)) HWY_ATTR

#undef ONCELOOK_AVX512
#undef ONCELOOK_INT16
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
#define ONCELOOK_AVX512 1
#else
#define ONCELOOK_AVX512 0
#endif
// Elsewhere a 16-bit instruction does no more multiplications than a float one.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
#define ONCELOOK_INT16 1
#else
#define ONCELOOK_INT16 0
#endif

HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
constexpr FloatTag kFloats;
constexpr IntTag kInts;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));

HWY_INLINE Floats splat(float value) {
  return hn::Set(kFloats, value);
}

/// For a loaded value with several uses, which GCC would otherwise load again for each.
HWY_INLINE Floats in_register(Floats value) {
#if ONCELOOK_INT16
  auto raw = value.raw;
  asm("" : "+v"(raw));
  return Floats{raw};
#else
  return value;
#endif
}

/// Moves whole vectors.
struct Whole {
  HWY_INLINE Floats load(const float* from) const { return hn::LoadU(kFloats, from); }
  HWY_INLINE void store(Floats value, float* to) const { hn::StoreU(value, kFloats, to); }
};

/// Moves the first lanes of a vector and touches no other memory. The other lanes load as zero.
struct Partial {
  int count;

  HWY_INLINE Floats load(const float* from) const {
#if ONCELOOK_INT16
    return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#else
    float lanes[kLanes] = {};
    std::memcpy(lanes, from, count * sizeof(float));
    return hn::LoadU(kFloats, lanes);
#endif
  }
  HWY_INLINE void store(Floats value, float* to) const {
#if ONCELOOK_INT16
    hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
#else
    float lanes[kLanes];
    hn::StoreU(value, kFloats, lanes);
    std::memcpy(to, lanes, count * sizeof(float));
#endif
  }
};

/// Calls visit(first, Whole or Partial) for each vector of `count` floats.
template <typename Visit>
HWY_INLINE void for_each_vector(int count, const Visit& visit) {
  int first = 0;
  for (; first + kLanes <= count; first += kLanes) visit(first, Whole{});
  if constexpr (kLanes > 1) {
    if (first < count) visit(first, Partial{count - first});
  }
}

/// For a slope from 0 to 1.
HWY_INLINE Floats leaky(Floats x, Floats slope) {
  return hn::Max(x, hn::Mul(x, slope));
}

/// Adding this leaves a float's nearest integer in its low bits.
constexpr float kRoundingBias = 12582912.0F;

/// e^(sign * x), to about 2e-7 of its value, for x from -87 to 87.
template <int kSign = 1>
HWY_INLINE Floats exponential(Floats x) {
  const Floats log2_e = splat(kSign * 1.44269504F);
  const Floats biased = hn::MulAdd(x, log2_e, splat(kRoundingBias));
  const Floats rest = hn::MulAdd(x, log2_e, hn::Sub(splat(kRoundingBias), biased));
  Floats sum = hn::MulAdd(splat(1.32647272e-3F), rest, splat(9.67151265e-3F));
  sum = hn::MulAdd(sum, rest, splat(5.55073374e-2F));
  sum = hn::MulAdd(sum, rest, splat(2.40222421e-1F));
  sum = hn::MulAdd(sum, rest, splat(6.93146978e-1F));
  sum = hn::MulAdd(sum, rest, splat(1));
  const Ints exponent = hn::ShiftLeft<23>(hn::BitCast(kInts, biased));
  return hn::BitCast(kFloats, hn::Add(hn::BitCast(kInts, sum), exponent));
}

}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
