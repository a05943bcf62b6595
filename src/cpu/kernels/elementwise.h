#pragma once

#include <span>

#include "base/activation.h"
#include "cpu/kernels/map.h"

namespace oncelook::cpu {

enum class Combine { add, subtract, multiply, divide, max, min };

/// `count` pixels of `channels` floats.
struct Extent {
  int count = 0;
  int channels = 0;
};

/// Output may be the same memory as an input. An input's stride may be 0.
struct ElementwiseKernels {
  /// out = activation(in) + residual, where the residual may be null.
  void (*activate)(const Activation& activation, Pixels in, Pixels residual, Pixels out,
                   Extent extent);
  void (*combine)(Combine how, Pixels a, Pixels b, Pixels out, Extent extent);
  /// The largest of each pixel and those that follow it at `step` floats, `terms` in all.
  void (*maximum)(Pixels in, int terms, std::ptrdiff_t step, Pixels out, Extent extent);
  /// The same for their sum, with a weight for each term, or with one for all.
  void (*weighted_sum)(Pixels in, int terms, std::ptrdiff_t step, std::span<const float> weights,
                       Pixels out, Extent extent);
  /// Replaces each pixel's channels with their softmax.
  void (*softmax)(Pixels values, Extent extent);
  /// Writes 1 for each pixel that has a channel above `limit`, and 0 for the others.
  void (*mark_above)(Pixels in, Extent extent, float limit, int* marks);

  void copy(Pixels in, Pixels out, Extent extent) const { activate({}, in, {}, out, extent); }
};

const ElementwiseKernels& elementwise_kernels();

}  // namespace oncelook::cpu
