#pragma once

#include "base/window.h"
#include "cpu/kernels/map.h"

namespace oncelook::cpu {

/// A part of one output row of a depthwise convolution: out = leaky(sum + bias).
struct DepthwiseRow {
  /// The input rows under the window that lie inside the map, and the weights of the first.
  const float* const* rows = nullptr;
  int row_count = 0;
  std::ptrdiff_t in_stride = 0;
  int in_width = 0;
  int channels = 0;
  WindowAxis window;
  /// [row][column][weight_stride], readable in whole vectors, as `bias` is.
  const float* weights = nullptr;
  std::ptrdiff_t weight_stride = 0;
  const float* bias = nullptr;
  float slope = 1;
  /// The columns to compute, and where the first goes.
  int first = 0;
  int count = 0;
  Pixels out;
};

using DepthwiseKernel = void (*)(const DepthwiseRow& row);

DepthwiseKernel depthwise_kernel(const Window& window);

}  // namespace oncelook::cpu
