// Turns the operands of a product into int16. See ProductKernels for the contracts.
#if defined(ONCELOOK_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONCELOOK_QUANTIZE_INL_H
#undef ONCELOOK_QUANTIZE_INL_H
#else
#define ONCELOOK_QUANTIZE_INL_H
#endif

#include "cpu/kernels/product.h"
#include "cpu/kernels/vectors-inl.h"

#if ONCELOOK_INT16
HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {

// Rounding lengthens a vector by at most half the root of kMaxInt16Depth, and
// (32000 + 512) * (64000 + 512) is below 2^31.
constexpr float kRowLength = 32000;
constexpr float kColumnLength = 64000;
constexpr float kLargestInt16 = 32767;
// Keeps a vector of zeros from a division by zero.
constexpr float kLeastSquare = 1e-30F;

using ShortTag = hn::Repartition<int16_t, FloatTag>;
constexpr ShortTag kShorts;

// The rounded products, in the low half of each lane.
HWY_INLINE hn::Vec<ShortTag> scale_and_round(Floats values, Floats gain) {
  return hn::BitCast(kShorts, hn::MulAdd(values, gain, splat(kRoundingBias)));
}

// Lane i of the result is the sum of the lanes of vectors[i].
HWY_INLINE Floats sum_each(Floats (&vectors)[kLanes]) {
  ONCELOOK_UNROLL for (int count = kLanes / 2; count > 0; count /= 2) {
    ONCELOOK_UNROLL for (int i = 0; i < count; ++i) {
      const Floats low = vectors[2 * i];
      const Floats high = vectors[2 * i + 1];
      vectors[i] = hn::Add(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
    }
  }
  return vectors[0];
}

// Calls visit(first, low, high) for each two vectors of `count` floats, filled up with zeros.
template <typename Visit>
HWY_INLINE void for_each_pair(const float* values, int count, const Visit& visit) {
  int first = 0;
  for (; first + 2 * kLanes <= count; first += 2 * kLanes) {
    visit(first, Whole{}.load(values + first), Whole{}.load(values + first + kLanes));
  }
  const int rest = count - first;
  if (rest > kLanes) {
    visit(first, Whole{}.load(values + first),
          Partial{rest - kLanes}.load(values + first + kLanes));
  } else if (rest > 0) {
    visit(first, Partial{rest}.load(values + first), hn::Zero(kFloats));
  }
}

inline void quantize_rows(const Rows& source, int count, const QuantizedRows& target) {
  // Copies, so that the stores below cannot be taken to change them.
  const Rows rows = source;
  const QuantizedRows out = target;
  for (int first = 0; first < count; first += kLanes) {
    const int batch = std::min(kLanes, count - first);
    Floats squares[kLanes];
    for (int r = 0; r < kLanes; ++r) {
      Floats even = hn::Zero(kFloats);
      Floats odd = hn::Zero(kFloats);
      for (int segment = 0; r < batch && segment < rows.segments; ++segment) {
        for_each_pair(static_cast<const float*>(rows.segment(first + r, segment)), rows.words,
                      [&](int /*index*/, Floats low, Floats high) ONCELOOK_LAMBDA {
                        even = hn::MulAdd(low, low, even);
                        odd = hn::MulAdd(high, high, odd);
                      });
      }
      squares[r] = hn::Add(even, odd);
    }
    const Floats lengths = hn::Sqrt(hn::Max(sum_each(squares), splat(kLeastSquare)));
    Partial{batch}.store(hn::Mul(lengths, splat(1 / kRowLength)), out.scales + first);
    float gains[kLanes];
    Whole{}.store(hn::Div(splat(kRowLength), lengths), gains);

    for (int r = 0; r < batch; ++r) {
      const Floats gain = splat(gains[r]);
      int16_t* to = out.data + (first + r) * out.stride;
      for (int segment = 0; segment < rows.segments; ++segment, to += rows.words) {
        for_each_pair(static_cast<const float*>(rows.segment(first + r, segment)), rows.words,
                      [&](int index, Floats low, Floats high) ONCELOOK_LAMBDA {
                        hn::StoreU(hn::ConcatEven(kShorts, scale_and_round(high, gain),
                                                  scale_and_round(low, gain)),
                                   kShorts, to + index);
                      });
      }
    }
  }
}

inline void quantize_panel(const float* panel, int depth, int width, void* out) {
  for (int column = 0; column < width; column += kLanes) {
    const auto at = [&](std::ptrdiff_t k)
                        ONCELOOK_LAMBDA { return Whole{}.load(panel + k * width + column); };
    Floats squares = splat(kLeastSquare);
    Floats largest = splat(kLeastSquare);
    for (int k = 0; k < depth; k += 2) {
      squares = hn::Add(squares, hn::MulAdd(at(k), at(k), hn::Mul(at(k + 1), at(k + 1))));
      largest = hn::Max(largest, hn::Max(hn::Abs(at(k)), hn::Abs(at(k + 1))));
    }
    const Floats scale = hn::Max(hn::Mul(hn::Sqrt(squares), splat(1 / kColumnLength)),
                                 hn::Mul(largest, splat(1 / kLargestInt16)));
    float* to = static_cast<float*>(out) + column;
    Whole{}.store(scale, to);
    const Floats gain = hn::Div(splat(1), scale);
    for (int k = 0; k < depth; k += 2) {
      const Ints high = hn::ShiftLeft<16>(hn::BitCast(kInts, scale_and_round(at(k + 1), gain)));
      const auto pairs = hn::OddEven(hn::BitCast(kShorts, high), scale_and_round(at(k), gain));
      to += width;
      Whole{}.store(hn::BitCast(kFloats, pairs), to);
    }
  }
}

}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
