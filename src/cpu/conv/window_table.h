#pragma once

#include "base/window.h"
#include "cpu/kernels/map.h"
#include "cpu/kernels/product.h"

namespace oncelook::cpu {

/// Presents the windows of a convolution as the rows of a product, without copying them.
class WindowTable {
 public:
  /// `zeros` holds a row of a window.
  WindowTable(const Window& window, const Map& in, const float* zeros);

  int segments() const { return rows_.segments; }
  int segment_floats() const { return rows_.words; }

  /// `pointers` holds segments() for each of `count` windows, and `patches` their floats.
  void reset(int count, const void** pointers, float* patches);
  /// Appends the windows of `count` output cells in row `y`, from `x` on, `step` apart.
  void add(int y, int x, int count, int step = 1);
  const Rows& rows() const { return rows_; }

 private:
  const float* edge_segment(int source_y, int source_x);

  Window window_;
  Map in_;
  const float* zeros_;
  // The taps in a segment: a whole row of the window if its pixels lie side by side, else one.
  int segment_taps_;
  Rows rows_;
  const void** next_ = nullptr;
  float* patches_ = nullptr;
};

}  // namespace oncelook::cpu
