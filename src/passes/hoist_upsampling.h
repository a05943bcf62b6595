#pragma once

#include "graph/graph.h"

namespace oncelook {

/// A neck joins a doubled coarse map to a fine one, and applies a 1x1 convolution. This convolves
/// the coarse map before it is doubled, which is a quarter of the work. `graph` is fused already.
Graph hoist_upsampling(const Graph& graph);

}  // namespace oncelook
