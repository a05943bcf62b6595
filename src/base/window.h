#pragma once

namespace oncelook {

/// How a convolution's or a pool's window moves along one axis.
struct WindowAxis {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;

  /// The input cells from the first tap to the last.
  int span() const { return (size - 1) * dilation + 1; }
  /// The input cell under a tap. It lies outside the map where there is padding.
  int source(int output, int tap = 0) const {
    return output * stride - pad_before + tap * dilation;
  }
  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  WindowAxis y;
  WindowAxis x;

  int taps() const { return y.size * x.size; }
  /// Whether each output cell reads just the input cell at its own place.
  bool is_pointwise() const { return *this == Window{}; }
  bool operator==(const Window&) const = default;
};

}  // namespace oncelook
