// Turns the operands of a product into int16. See Int16Kernels for the contracts.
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

// Rows go through the loops four at a time, which shares the loops' cost and hides latencies.
constexpr int kRowGroup = 4;
using RowGroup = const float* [kRowGroup];

// A group that runs past the last row repeats it.
HWY_INLINE void find_group(const Rows& rows, int first, int count, int segment, RowGroup& group) {
  if (first + kRowGroup <= count) return rows.find(first, segment, group);
  ONCELOOK_UNROLL for (int r = 0; r < kRowGroup; ++r) {
    const float* one[1];
    rows.find(std::min(first + r, count - 1), segment, one);
    group[r] = one[0];
  }
}

// Calls visit(first, load) for each two vectors of `count` floats. load(from, 0 or 1) gives one of
// the two, filled up with zeros.
template <typename Visit>
HWY_INLINE void for_each_pair(int count, const Visit& visit) {
  int first = 0;
  for (; first + 2 * kLanes <= count; first += 2 * kLanes) {
    visit(first, [](const float* from, int half)
                     ONCELOOK_LAMBDA { return Whole{}.load(from + half * kLanes); });
  }
  if (first == count) return;
  const auto low = hn::FirstN(kFloats, std::min(count - first, kLanes));
  const auto high = hn::FirstN(kFloats, std::max(count - first - kLanes, 0));
  visit(first, [&](const float* from, int half) ONCELOOK_LAMBDA {
    return hn::MaskedLoad(half == 0 ? low : high, kFloats, from + half * kLanes);
  });
}

// One lane for each of the rows from `first` on.
HWY_INLINE Floats squared_lengths(const Rows& rows, int first, int count) {
  Floats squares[kLanes];
  ONCELOOK_UNROLL for (int lane = 0; lane < kLanes; lane += kRowGroup) {
    Floats odd[kRowGroup];
    ONCELOOK_UNROLL for (int r = 0; r < kRowGroup; ++r) squares[lane + r] = odd[r] =
        hn::Zero(kFloats);
    for (int segment = 0; first + lane < count && segment < rows.segments; ++segment) {
      RowGroup group;
      find_group(rows, first + lane, count, segment, group);
      for_each_pair(rows.words, [&](int k, const auto& load) ONCELOOK_LAMBDA {
        ONCELOOK_UNROLL for (int r = 0; r < kRowGroup; ++r) {
          const Floats low = load(group[r] + k, 0);
          const Floats high = load(group[r] + k, 1);
          squares[lane + r] = hn::MulAdd(low, low, squares[lane + r]);
          odd[r] = hn::MulAdd(high, high, odd[r]);
        }
      });
    }
    ONCELOOK_UNROLL for (int r = 0; r < kRowGroup; ++r) squares[lane + r] =
        hn::Add(squares[lane + r], odd[r]);
  }
  return sum_each(squares);
}

HWY_INLINE void round_group(const Rows& rows, int first, int count, const float* gains,
                            const QuantizedRows& out) {
  Floats gain[kRowGroup];
  int16_t* to[kRowGroup];
  ONCELOOK_UNROLL for (int r = 0; r < kRowGroup; ++r) {
    gain[r] = splat(gains[r]);
    to[r] = out.data + std::min(first + r, count - 1) * out.stride;
  }
  for (int segment = 0; segment < rows.segments; ++segment) {
    RowGroup group;
    find_group(rows, first, count, segment, group);
    const std::ptrdiff_t start = std::ptrdiff_t{segment} * rows.words;
    for_each_pair(rows.words, [&](int k, const auto& load) ONCELOOK_LAMBDA {
      ONCELOOK_UNROLL for (int r = 0; r < kRowGroup; ++r) {
        hn::StoreU(hn::ConcatEven(kShorts, scale_and_round(load(group[r] + k, 1), gain[r]),
                                  scale_and_round(load(group[r] + k, 0), gain[r])),
                   kShorts, to[r] + start + k);
      }
    });
  }
}

template <bool kHasTable>
void quantize_batches(const Rows& source, int count, const QuantizedRows& target) {
  // Copies, so that the stores below cannot be taken to change them.
  Rows rows = source;
  const QuantizedRows out = target;
  if constexpr (!kHasTable) rows = {rows.data, rows.stride, rows.words};
  // Several vectors of lengths at once, so that the roots of one overlap the sums of the next.
  constexpr int kMostRows = 48;
  const int row_bytes = rows.segments * rows.words * 4;
  const int batch = std::clamp((24 << 10) / row_bytes / kLanes * kLanes, kLanes, kMostRows);
  for (int first = 0; first < count; first += batch) {
    const int end = std::min(count, first + batch);
    float gains[kMostRows];
    for (int row = first; row < end; row += kLanes) {
      const Floats lengths =
          hn::Sqrt(hn::Max(squared_lengths(rows, row, end), splat(kLeastSquare)));
      Partial{std::min(kLanes, end - row)}.store(hn::Mul(lengths, splat(1 / kRowLength)),
                                                 out.scales + row);
      Whole{}.store(hn::Div(splat(kRowLength), lengths), gains + (row - first));
    }
    for (int row = first; row < end; row += kRowGroup) {
      round_group(rows, row, end, gains + (row - first), out);
    }
  }
}

inline void quantize_rows(const Rows& rows, int count, const QuantizedRows& out) {
  (rows.table != nullptr ? quantize_batches<true> : quantize_batches<false>)(rows, count, out);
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
