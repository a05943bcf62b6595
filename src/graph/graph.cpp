#include "graph/graph.h"

#include "base/error.h"

namespace oncelook {

ValueId Graph::add_value(Value value) {
  values_.push_back(std::move(value));
  return static_cast<ValueId>(values_.size() - 1);
}

ValueId Graph::add_input(std::string name, TensorType type) {
  inputs_.push_back(
      add_value({Value::Kind::input, std::move(name), Tensor::placeholder(std::move(type))}));
  return inputs_.back();
}

ValueId Graph::add_constant(Tensor tensor, std::string name) {
  return add_value({Value::Kind::constant, std::move(name), std::move(tensor)});
}

void Graph::set_constant(ValueId id, Tensor tensor) {
  assert(values_[id].is_constant() && values_[id].tensor.type() == tensor.type());
  values_[id].tensor = std::move(tensor);
}

ValueIds Graph::add_node(std::string name, std::shared_ptr<const Op> op, ValueIds inputs) {
  Node node{std::move(name), std::move(op), std::move(inputs), {}};
  std::vector<Tensor> results;
  try {
    for (TensorType& type : node.op->infer(operands(node))) {
      results.push_back(Tensor::placeholder(std::move(type)));
    }
  } catch (const Error& error) {
    fail(error.code(), "{} ({}): {}", node.name, node.op->name(), error.what());
  }
  const int index = static_cast<int>(nodes_.size());
  for (Tensor& result : results) {
    node.outputs.push_back(add_value({Value::Kind::computed, node.name, std::move(result), index}));
  }
  nodes_.push_back(std::move(node));
  return nodes_.back().outputs;
}

const Node* Graph::producer(ValueId id) const {
  return id == kAbsent || values_[id].producer < 0 ? nullptr : &nodes_[values_[id].producer];
}

std::vector<Tensor> Graph::operands(const Node& node) const {
  std::vector<Tensor> tensors;
  tensors.reserve(node.inputs.size());
  for (const ValueId id : node.inputs) {
    tensors.push_back(id == kAbsent ? Tensor() : values_[id].tensor);
  }
  return tensors;
}

std::vector<std::vector<int>> Graph::consumers() const {
  std::vector<std::vector<int>> readers(values_.size());
  for (int index = 0; index < std::ssize(nodes_); ++index) {
    for (const ValueId id : nodes_[index].inputs) {
      if (id != kAbsent) readers[id].push_back(index);
    }
  }
  return readers;
}

double Graph::flops(const Node& node) const {
  return node.op->flops(operands(node), values_[node.outputs[0]].tensor.type());
}

std::vector<Tensor> run_reference(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> tensors;
  for (const Value& value : graph.values()) tensors.push_back(value.tensor);
  for (size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs()[i]] = inputs[i];
  const auto gather = [&tensors](const ValueIds& ids) {
    std::vector<Tensor> picked;
    for (const ValueId id : ids) picked.push_back(id == kAbsent ? Tensor() : tensors[id]);
    return picked;
  };
  for (const Node& node : graph.nodes()) {
    std::vector<Tensor> results = node.op->evaluate(gather(node.inputs));
    for (size_t i = 0; i < results.size(); ++i) tensors[node.outputs[i]] = std::move(results[i]);
  }
  return gather(graph.outputs());
}

}  // namespace oncelook
