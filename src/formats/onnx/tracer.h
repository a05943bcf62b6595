#pragma once

#include <optional>
#include <unordered_map>

#include "graph/graph.h"

namespace oncelook::onnx {

/// One element of a value, by its position in row-major order.
struct Element {
  ValueId value = kAbsent;
  int64_t index = 0;

  bool operator==(const Element&) const = default;
  bool operator<(const Element& other) const {
    return value != other.value ? value < other.value : index < other.index;
  }
};

/// Follows single elements back through the operators that only move them. Exporters spell one
/// rearrangement in many ways, and where its elements come from is the same in all of them.
class Tracer {
 public:
  /// The graph may grow meanwhile.
  explicit Tracer(const Graph& graph) : graph_(graph) {}

  /// Whether each element of the node's output is a copy of a fixed element of an input.
  static bool only_moves(const Graph& graph, const Node& node);

  /// One step back, through a node that only_moves().
  Element moved_from(Element element);

 private:
  struct Walk {
    Shape strides;
    int64_t first = 0;
  };
  const Walk& walk_of(const Node& node);
  Element scattered_from(const Node& node, int64_t index);

  const Graph& graph_;
  std::unordered_map<ValueId, Walk> walks_;
  std::unordered_map<ValueId, Tensor> scattered_;
};

/// The offset, under `strides`, of element number `index` of `shape`.
int64_t offset_of(int64_t index, const Shape& shape, const Shape& strides);

}  // namespace oncelook::onnx
