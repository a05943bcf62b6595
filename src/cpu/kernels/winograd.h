#pragma once

#include <array>
#include <cstddef>

#include "cpu/kernels/map.h"

namespace oncelook::cpu {

/// A way to compute a square tile of a 3x3 convolution with fewer products. Counts are per axis.
/// At stride 2 the outer taps form a 2-tap filter over the even inputs, which is interpolated,
/// and the middle tap multiplies the odd inputs directly.
struct WinogradScheme {
  int stride;
  int outputs;

  /// The interpolation points, with infinity.
  constexpr int points() const { return outputs + (stride == 1 ? 2 : 1); }
  /// The inputs under a tile, and as many products.
  constexpr int span() const { return (outputs - 1) * stride + 3; }
  /// The different transformed filters: the odd inputs all share the last.
  constexpr int filters() const { return points() + stride - 1; }
  constexpr int filter_of(int product) const { return product < points() ? product : points(); }
};

inline constexpr std::array<WinogradScheme, 6> kWinogradSchemes = {
    {{1, 2}, {1, 3}, {1, 4}, {2, 3}, {2, 4}, {2, 5}}};

/// The finite points in order: 0, a, -a, then b and -b as far as needed. Points that are each
/// other's inverses keep the rounding errors low, and save a multiplication.
constexpr float winograd_point(int points, int index) {
  const float a = points == 6 ? 1 / 1.5F : 1;
  const float b = points == 6 ? 1.5F : 2;
  return std::array{0.0F, a, -a, b, -b}[index];
}

/// Tiles side by side in one band of the map.
struct TileRun {
  /// The first tile's corner, in the map that is read or written. It may lie outside.
  int y = 0;
  int x = 0;
  int tiles = 0;
  /// Product p of tile t has its channels at data + p * product_stride + t * tile_stride.
  float* data = nullptr;
  std::ptrdiff_t product_stride = 0;
  std::ptrdiff_t tile_stride = 0;
};

struct WinogradKernels {
  /// Cells outside `in` count as zero. Writes whole vectors.
  void (*transform_input)(const Map& in, const TileRun& run);
  /// Writes leaky(result + bias) to the cells that are inside `out`. Reads whole vectors.
  void (*transform_output)(const TileRun& run, const float* bias, float slope, const Map& out);
};

/// `scheme` is an index into kWinogradSchemes.
const WinogradKernels& winograd_kernels(int scheme);

}  // namespace oncelook::cpu
