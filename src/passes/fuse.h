#pragma once

#include "graph/graph.h"

namespace oncelook {

/// Turns each convolution with constant weights, and the normalisation, activation, residual sum
/// or pooling that alone follow it, into one FusedConv.
Graph fuse_convolutions(const Graph& graph);

}  // namespace oncelook
