#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/kernels/unroll.h"

// Matrix products in float32 and int16. Both work on 32-bit words: one float, or two int16 that
// are neighbours along the depth.
namespace oncelook::cpu {

/// The left operand. Row r starts `r * stride` bytes after `data`. With a table, it is instead
/// the segments table[r], table[pitch + r] and so on, which is how a window is read in place.
struct Rows {
  const void* data = nullptr;
  std::ptrdiff_t stride = 0;
  /// Words in each segment.
  int words = 0;
  int segments = 1;
  const void* const* table = nullptr;
  std::ptrdiff_t pitch = 0;
  /// For int16: scales[r * scale_stride] turns row r back into floats.
  const float* scales = nullptr;
  std::ptrdiff_t scale_stride = 1;

  /// Where one segment of each row from `first` on starts.
  template <int kCount>
  [[gnu::always_inline]] void find(int first, int segment, const float* (&starts)[kCount]) const {
    if (table != nullptr) {
      const void* const* entry = table + segment * pitch + first;
      ONCELOOK_UNROLL for (const float*& start : starts) start =
          static_cast<const float*>(*entry++);
      return;
    }
    const std::byte* row = static_cast<const std::byte*>(data) + first * stride;
    ONCELOOK_UNROLL for (const float*& start : starts) {
      start = reinterpret_cast<const float*>(row);
      row += stride;
    }
  }
};

/// Some columns of the right operand, as [word][columns rounded up to whole vectors]. An int16
/// panel starts with one more row, of floats: each column's scale.
struct Panel {
  const void* data = nullptr;
  int columns = 0;
};

/// out = leaky(rows x panel + bias)
struct Product {
  Rows rows;
  int count = 0;
  Panel panel;
  /// Null, or readable up to a whole vector.
  const float* bias = nullptr;
  /// From 0 to 1.
  float slope = 1;
  float* out = nullptr;
  std::ptrdiff_t out_stride = 0;
  /// The panel that comes next, to be fetched into the cache meanwhile. May be null.
  const void* upcoming = nullptr;
};

/// Where quantised rows go. `stride` counts int16, and is at least quantized_stride().
struct QuantizedRows {
  int16_t* data = nullptr;
  std::ptrdiff_t stride = 0;
  float* scales = nullptr;
};

/// The deepest int16 product whose rounding cannot overflow the sum.
inline constexpr int kMaxInt16Depth = 1 << 20;

constexpr int quantized_stride(int segments, int floats) {
  const auto whole = [](int count) { return (count + 31) / 32 * 32; };
  return whole((segments - 1) * floats + whole(floats));
}

struct ProductKernels {
  /// Highway's number for the instruction set.
  int64_t target;
  /// Floats in a vector, and vectors in the widest panel.
  int lanes;
  int panel_vectors;
  void (*multiply)(const Product& product);
  /// Writes rows of floats as the columns of a panel, each times its factor, and zeros in the spare
  /// columns. The rows have no table.
  void (*transpose)(const Rows& rows, int count, const float* factors, float* panel);
  float (*dot)(const float* a, const float* b, int count);
};

struct Int16Kernels {
  /// The product's rate over the float one's.
  float gain;
  void (*multiply)(const Product& product);
  /// Scales each row of floats to a fixed Euclidean length and rounds it. By Cauchy-Schwarz its
  /// product with a column then fits 32 bits, whatever the values. `rows.words` must be even.
  void (*quantize_rows)(const Rows& rows, int count, const QuantizedRows& out);
  /// Turns a float panel of even depth into an int16 one.
  void (*quantize_panel)(const float* panel, int depth, int width, void* out);
};

/// The kernels of the best instruction set that is allowed.
const ProductKernels& product_kernels();
/// Null where int16 would not pay.
const Int16Kernels* int16_kernels();

}  // namespace oncelook::cpu
