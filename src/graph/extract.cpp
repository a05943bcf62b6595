#include "graph/extract.h"

namespace oncelook {

std::vector<bool> values_needed(const Graph& graph, const ValueIds& inputs,
                                const ValueIds& outputs) {
  std::vector<bool> needed(graph.values().size());
  std::vector<bool> given(needed.size());
  for (const ValueId id : inputs) given[id] = true;
  for (const ValueId id : outputs) needed[id] = true;
  for (auto id = static_cast<ValueId>(needed.size()); id-- > 0;) {
    const Node* node = graph.producer(id);
    if (!needed[id] || given[id] || node == nullptr) continue;
    for (const ValueId input : node->inputs) {
      if (input != kAbsent) needed[input] = true;
    }
  }
  return needed;
}

Graph extract(const Graph& graph, const ValueIds& inputs, const ValueIds& outputs,
              const Shape& input_shape) {
  const std::vector<bool> needed = values_needed(graph, inputs, outputs);
  Graph part;
  ValueIds mapped(needed.size(), kAbsent);
  for (const ValueId id : inputs) {
    TensorType type = graph.value(id).tensor.type();
    if (id == inputs[0] && !input_shape.empty()) type.shape = input_shape;
    mapped[id] = part.add_input(graph.value(id).name, std::move(type));
  }
  for (ValueId id = 0; id < std::ssize(needed); ++id) {
    if (!needed[id] || mapped[id] != kAbsent) continue;
    const Node* node = graph.producer(id);
    if (node == nullptr) {
      assert(graph.value(id).is_constant());
      mapped[id] = part.add_constant(graph.value(id).tensor, graph.value(id).name);
      continue;
    }
    ValueIds operands = node->inputs;
    for (ValueId& operand : operands) operand = operand == kAbsent ? kAbsent : mapped[operand];
    const ValueIds results = part.add_node(node->name, node->op, std::move(operands));
    for (size_t i = 0; i < results.size(); ++i) mapped[node->outputs[i]] = results[i];
  }
  for (const ValueId id : outputs) part.add_output(mapped[id]);
  return part;
}

}  // namespace oncelook
