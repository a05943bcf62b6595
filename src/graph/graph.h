#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/op.h"

namespace oncelook {

using ValueId = int;
using ValueIds = std::vector<ValueId>;

/// In a node's inputs, an optional operand that is left out.
inline constexpr ValueId kAbsent = -1;

struct Value {
  enum class Kind { input, constant, computed };

  Kind kind = Kind::computed;
  std::string name;
  /// A placeholder, except for a constant whose values have been read.
  Tensor tensor;
  /// The index of the node that computes it, or -1.
  int producer = -1;

  bool is_constant() const { return kind == Kind::constant; }
  const Shape& shape() const { return tensor.shape(); }
};

struct Node {
  std::string name;
  std::shared_ptr<const Op> op;
  ValueIds inputs;
  ValueIds outputs;

  /// The operator if it is a T, else null.
  template <typename T>
  const T* as() const {
    return dynamic_cast<const T*>(op.get());
  }
  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kAbsent; }
};

/// A network. A node can only use values that exist, so the nodes are always in running order and
/// every shape is known. Passes build a new graph; copies share operators and constants.
class Graph {
 public:
  ValueId add_input(std::string name, TensorType type);
  /// `tensor` may be a placeholder, for set_constant() to fill later.
  ValueId add_constant(Tensor tensor, std::string name = {});
  void set_constant(ValueId id, Tensor tensor);

  /// Throws Error, with the node's name, if the operands do not suit the operator.
  ValueIds add_node(std::string name, std::shared_ptr<const Op> op, ValueIds inputs);
  /// add_node() for an operator with one output.
  template <std::derived_from<Op> T>
  ValueId add(std::string name, T op, ValueIds inputs) {
    std::shared_ptr<const Op> shared = std::make_shared<T>(std::move(op));
    return add_node(std::move(name), std::move(shared), std::move(inputs))[0];
  }

  void add_output(ValueId id) { outputs_.push_back(id); }

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Value>& values() const { return values_; }
  const Value& value(ValueId id) const { return values_[id]; }
  const Shape& shape(ValueId id) const { return values_[id].shape(); }
  const ValueIds& inputs() const { return inputs_; }
  const ValueIds& outputs() const { return outputs_; }

  /// The node that computes a value, or null.
  const Node* producer(ValueId id) const;
  /// The tensors or placeholders of a node's inputs.
  std::vector<Tensor> operands(const Node& node) const;
  /// For each value, the indices of the nodes that read it, once for each reading.
  std::vector<std::vector<int>> consumers() const;
  double flops(const Node& node) const;

 private:
  ValueId add_value(Value value);

  std::vector<Node> nodes_;
  std::vector<Value> values_;
  ValueIds inputs_;
  ValueIds outputs_;
};

/// Runs every node's reference and gives the outputs. It is slow, and the oracle of the back ends.
std::vector<Tensor> run_reference(const Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace oncelook
