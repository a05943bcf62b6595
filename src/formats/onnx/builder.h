#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"
#include "ops/activate.h"
#include "ops/arithmetic.h"

namespace oncelook::onnx {

/// Adds operators to a graph, and computes at once those whose inputs are all constants.
class Builder {
 public:
  /// What one builder may fold in all.
  static constexpr size_t kMaxFoldedBytes = size_t{512} << 20;
  static constexpr double kMaxFoldedFlops = 4e9;

  explicit Builder(Graph& graph) : graph_(graph) {}

  Graph& graph() const { return graph_; }
  /// Names the nodes that follow.
  void set_name(std::string name) { name_ = std::move(name); }

  /// Throws Error if the operands do not suit the operator, or a folded constant is past the
  /// limits.
  ValueIds apply(std::shared_ptr<const Op> op, ValueIds inputs);
  template <std::derived_from<Op> T>
  ValueId apply(T op, ValueIds inputs) {
    return apply(std::make_shared<T>(std::move(op)), std::move(inputs))[0];
  }

  ValueId constant(Tensor tensor) { return graph_.add_constant(std::move(tensor)); }
  ValueId ints(const Shape& values) { return constant(Tensor::ints(values)); }
  ValueId scalar(float value) { return constant(Tensor::of<float>({}, {value})); }
  ValueId integer(int64_t value) { return constant(Tensor::of<int64_t>({}, {value})); }

  // Copies, because adding to the graph moves its values.
  Tensor tensor(ValueId id) const { return graph_.value(id).tensor; }
  Shape shape(ValueId id) const { return graph_.shape(id); }
  int rank(ValueId id) const { return graph_.value(id).tensor.rank(); }
  DType dtype(ValueId id) const { return graph_.value(id).tensor.dtype(); }
  bool is_constant(ValueId id) const { return graph_.value(id).is_constant(); }

  ValueId add(ValueId a, ValueId b) { return arithmetic(ops::Arithmetic::Kind::add, a, b); }
  ValueId sub(ValueId a, ValueId b) { return arithmetic(ops::Arithmetic::Kind::subtract, a, b); }
  ValueId mul(ValueId a, ValueId b) { return arithmetic(ops::Arithmetic::Kind::multiply, a, b); }
  ValueId div(ValueId a, ValueId b) { return arithmetic(ops::Arithmetic::Kind::divide, a, b); }
  ValueId arithmetic(ops::Arithmetic::Kind kind, ValueId a, ValueId b) {
    return apply(ops::Arithmetic(kind), {a, b});
  }
  ValueId activate(Activation function, ValueId x) { return apply(ops::Activate(function), {x}); }
  ValueId sigmoid(ValueId x) { return activate({Activation::Kind::sigmoid}, x); }
  ValueId softmax(ValueId x, int64_t axis);
  ValueId cast(ValueId x, DType to);
  ValueId reshape(ValueId x, const Shape& to);
  ValueId transpose(ValueId x, Shape perm);
  ValueId slice(ValueId x, int64_t axis, int64_t start, int64_t end);
  ValueId gather(ValueId x, int64_t axis, const Shape& indices);
  ValueId concat(ValueIds parts, int64_t axis);

 private:
  Graph& graph_;
  std::string name_;
  size_t folded_bytes_ = 0;
  double folded_flops_ = 0;
};

/// The value of a float constant whose elements are all the same.
std::optional<float> uniform_value(const Graph& graph, ValueId id);

/// The node that computes `id`, if its operator is a T.
template <typename T>
const Node* made_by(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(id);
  return node != nullptr && node->as<T>() != nullptr ? node : nullptr;
}

/// The same, for an operator of several kinds.
template <typename T>
const Node* made_by(const Graph& graph, ValueId id, typename T::Kind kind) {
  const Node* node = made_by<T>(graph, id);
  return node != nullptr && node->template as<T>()->kind == kind ? node : nullptr;
}

}  // namespace oncelook::onnx
