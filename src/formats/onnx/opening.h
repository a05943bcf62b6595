#pragma once

#include "graph/graph.h"

namespace oncelook::onnx {

/// What a graph does to the picture before its first layer, as far as a recipe can do it instead.
struct Opening {
  /// The value that the rest of the graph starts from.
  ValueId start = kAbsent;
  float factor = 1;
  bool swaps_colours = false;
  /// Whether what follows subtracts a mean, or divides, on the scale of 8-bit levels.
  bool wants_levels = false;
};

Opening read_opening(const Graph& graph);

}  // namespace oncelook::onnx
