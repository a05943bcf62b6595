#include "cpu/precision.h"

#include <algorithm>

#include "graph/extract.h"
#include "ops/attention.h"
#include "ops/pool.h"
#include "ops/select.h"

namespace oncelook::cpu {
namespace {

// A pyramid of maxima is large and nearly constant, and the layer after it takes small differences.
bool is_pooled_pyramid(const Graph& graph, ValueId id) {
  const Node* join = graph.producer(id);
  return join != nullptr && join->as<ops::Concat>() != nullptr &&
         std::ranges::any_of(join->inputs, [&graph](ValueId part) {
           const Node* node = graph.producer(part);
           return node != nullptr && node->as<ops::Pool>() != nullptr;
         });
}

}  // namespace

std::vector<bool> nodes_that_bear_int16(const Graph& graph, Int16Use use) {
  // A sharp softmax magnifies whatever error its queries and keys carry.
  ValueIds attending;
  for (const Node& node : graph.nodes()) {
    if (node.as<ops::MapAttention>() != nullptr) attending.push_back(node.outputs[0]);
  }
  const std::vector<bool> feeds_attention = values_needed(graph, graph.inputs(), attending);
  std::vector<bool> bears;
  for (const Node& node : graph.nodes()) {
    const Shape& shape = graph.shape(node.outputs[0]);
    const bool fine = shape.size() == 4 && shape[3] * 8 >= graph.shape(graph.inputs()[0])[3];
    bears.push_back((use == Int16Use::all || (use == Int16Use::fine_maps && fine)) &&
                    !feeds_attention[node.outputs[0]] && !is_pooled_pyramid(graph, node.input(0)));
  }
  return bears;
}

}  // namespace oncelook::cpu
