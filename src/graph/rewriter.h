#pragma once

#include <vector>

#include "graph/graph.h"

namespace oncelook {

/// Builds a changed copy of a graph. A pass walks the old nodes in order, and for each one either
/// calls copy(), or adds other nodes to target() and says with replace() what they stand for.
class Rewriter {
 public:
  explicit Rewriter(const Graph& source);

  Graph& target() { return target_; }
  /// The new graph's value for an old one. Constants are carried over on first use.
  ValueId map(ValueId old);
  ValueIds map(const ValueIds& old);
  void replace(ValueId old, ValueId with) { mapped_[old] = with; }
  void copy(const Node& node);
  /// The new graph, with the old outputs and without the nodes that no output needs.
  Graph finish();

 private:
  Graph with_outputs();

  const Graph& source_;
  Graph target_;
  ValueIds mapped_;
};

}  // namespace oncelook
