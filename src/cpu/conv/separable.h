#pragma once

#include "cpu/conv/depthwise.h"
#include "cpu/conv/direct.h"

namespace oncelook::cpu {

/// A depthwise convolution with the pointwise ones before and after it, either of which may be
/// null. They run row by row, so that the wide maps between them never leave the cache.
struct SeparableBlock {
  const DirectConvolution* expand = nullptr;
  const DepthwiseConvolution* depthwise = nullptr;
  const DirectConvolution* project = nullptr;
  /// The depthwise convolution's.
  int channels = 0;

  /// The residual belongs to the last convolution.
  void run(const ConvMaps& maps, Workers& workers) const;
};

}  // namespace oncelook::cpu
