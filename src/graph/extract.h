#pragma once

#include "graph/graph.h"

namespace oncelook {

/// The part of `graph` that computes `outputs` from `inputs`, sharing its operators and constants.
/// With `input_shape`, the first input has that shape, and every other shape follows from it.
/// Throws Error if a node does not suit its new shapes.
Graph extract(const Graph& graph, const ValueIds& inputs, const ValueIds& outputs,
              const Shape& input_shape = {});

/// For each value, whether it is one of `outputs` or is read on the way from `inputs` to them.
std::vector<bool> values_needed(const Graph& graph, const ValueIds& inputs,
                                const ValueIds& outputs);

}  // namespace oncelook
