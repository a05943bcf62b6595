#pragma once

#include <vector>

#include "cpu/step.h"
#include "cpu/weight_store.h"

namespace oncelook::cpu {

/// The state of turning a fused graph into steps.
struct Lowering {
  const Graph& graph;
  Layout& layout;
  WeightStore& store;
  Workers& workers;
  /// For each node.
  std::vector<bool> allows_int16;
  /// For each value, the nodes that read it. Being an output counts as one more, -1.
  std::vector<std::vector<int>> readers;
  /// The nodes that have their steps, or that lower_heads() will give them.
  std::vector<bool> claimed;
  std::vector<Step> steps;
  int demands = 0;

  int index_of(const Node& node) const { return static_cast<int>(&node - graph.nodes().data()); }
  /// The one node that reads a value, if it is not claimed yet. Else null.
  const Node* only_reader(ValueId id) const {
    const bool one = readers[id].size() == 1 && readers[id][0] >= 0 && !claimed[readers[id][0]];
    return one ? &graph.nodes()[readers[id][0]] : nullptr;
  }
  /// Adds the step of a node that reads all its computed inputs and writes all its outputs.
  Step& add(const Node& node, std::string kernel, std::function<void(Frame&)> run);
};

// Each of these adds the steps of a node and returns true, if it has a kernel for the node.
bool lower_convolution(Lowering& lowering, const Node& node);
bool lower_local_convolution(Lowering& lowering, const Node& node);
bool lower_pool(Lowering& lowering, const Node& node);
bool lower_elementwise(Lowering& lowering, const Node& node);
bool lower_rearrangement(Lowering& lowering, const Node& node);
bool lower_attention(Lowering& lowering, const Node& node);
/// Takes any node, and runs its plain reference.
bool lower_by_reference(Lowering& lowering, const Node& node);

}  // namespace oncelook::cpu
