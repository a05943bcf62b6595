#pragma once

#include <optional>

#include "cpu/conv/convolution.h"
#include "cpu/lowering.h"

namespace oncelook::cpu {

/// The values of a convolution, which a step can keep.
struct ConvValues {
  ValueId in = kAbsent;
  ValueId out = kAbsent;
  ValueId residual = kAbsent;
  ValueId coarse = kAbsent;

  ConvMaps maps(const Frame& frame) const {
    return {frame.map(in), frame.map(out), frame.map(residual).pixels, frame.map(coarse)};
  }
};

/// A FusedConv between maps.
struct ConvNode {
  const Node* node;
  ConvLayer layer;
  ConvValues values;
  /// The output's sizes.
  Map out;
  bool allow_int16;

  /// Empty if the node is null or something else.
  static std::optional<ConvNode> of(const Lowering& lowering, const Node* node);

  bool is_plain_pointwise() const {
    return layer.groups == 1 && layer.window.is_pointwise() && !layer.pooled && !layer.adds_coarse;
  }
  /// The packed layer, in the fastest way for a whole map.
  const Convolution& fastest(Lowering& lowering) const;
  /// The same, in the fastest way that can compute single cells. Not for other grouped layers
  /// than depthwise ones.
  const CellConvolution& by_cells(Lowering& lowering) const;
  std::string key(const Lowering& lowering, std::string_view use) const;
};

}  // namespace oncelook::cpu
