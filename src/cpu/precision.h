#pragma once

#include <vector>

#include "graph/graph.h"

namespace oncelook::cpu {

/// Which layers may use int16 products. docs/performance.md has the measured errors.
enum class Int16Use {
  none,
  /// Those with a stride up to 8. Coarser maps have the deepest sums, and the fewest cells over
  /// which errors average out.
  fine_maps,
  all,
};

/// For each node, whether the rounding of int16 products is harmless there.
std::vector<bool> nodes_that_bear_int16(const Graph& graph, Int16Use use);

}  // namespace oncelook::cpu
