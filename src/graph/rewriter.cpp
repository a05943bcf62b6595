#include "graph/rewriter.h"

namespace oncelook {

Rewriter::Rewriter(const Graph& source)
    : source_(source), mapped_(source.values().size(), kAbsent) {
  for (const ValueId id : source.inputs()) {
    mapped_[id] = target_.add_input(source.value(id).name, source.value(id).tensor.type());
  }
}

ValueId Rewriter::map(ValueId old) {
  if (old == kAbsent) return kAbsent;
  if (mapped_[old] == kAbsent) {
    const Value& value = source_.value(old);
    assert(value.is_constant());
    mapped_[old] = target_.add_constant(value.tensor, value.name);
  }
  return mapped_[old];
}

ValueIds Rewriter::map(const ValueIds& old) {
  ValueIds ids;
  for (const ValueId id : old) ids.push_back(map(id));
  return ids;
}

void Rewriter::copy(const Node& node) {
  const ValueIds outputs = target_.add_node(node.name, node.op, map(node.inputs));
  for (size_t i = 0; i < outputs.size(); ++i) replace(node.outputs[i], outputs[i]);
}

Graph Rewriter::with_outputs() {
  for (const ValueId id : source_.outputs()) target_.add_output(map(id));
  return std::move(target_);
}

Graph Rewriter::finish() {
  const Graph whole = with_outputs();
  std::vector<bool> needed(whole.nodes().size());
  const auto need = [&](const ValueIds& ids) {
    for (const ValueId id : ids) {
      if (whole.producer(id) != nullptr) needed[whole.value(id).producer] = true;
    }
  };
  need(whole.outputs());
  for (size_t index = needed.size(); index-- > 0;) {
    if (needed[index]) need(whole.nodes()[index].inputs);
  }
  Rewriter pruned(whole);
  for (size_t index = 0; index < needed.size(); ++index) {
    if (needed[index]) pruned.copy(whole.nodes()[index]);
  }
  return pruned.with_outputs();
}

}  // namespace oncelook
