#include "passes/hoist_upsampling.h"

#include "graph/rewriter.h"
#include "ops/fused_conv.h"
#include "ops/resize.h"
#include "ops/select.h"

namespace oncelook {
namespace {

using ops::FusedConv;

// The map that `id` repeats twice along each axis, or kAbsent.
ValueId doubled_map(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(id);
  const auto* resize = node != nullptr ? node->as<ops::Resize>() : nullptr;
  if (resize == nullptr || graph.producer(node->inputs[0]) == nullptr) return kAbsent;
  for (const int axis : {2, 3}) {
    const std::vector<ops::Resize::Tap> taps = resize->taps(graph.operands(*node), axis);
    if (std::ssize(taps) != 2 * graph.shape(node->inputs[0])[axis]) return kAbsent;
    for (int cell = 0; cell < std::ssize(taps); ++cell) {
      if (taps[cell].low != cell / 2 || taps[cell].weight != 0) return kAbsent;
    }
  }
  return node->inputs[0];
}

bool hoist(const Graph& graph, const Node& node, Rewriter& rewriter) {
  const auto* conv = node.as<FusedConv>();
  const Node* join = graph.producer(node.input(0));
  if (conv == nullptr || conv->pooled || conv->conv.group != 1 || join == nullptr ||
      join->as<ops::Concat>() == nullptr || join->inputs.size() != 2 ||
      resolve_axis(join->as<ops::Concat>()->axis, 4) != 1) {
    return false;
  }
  const std::vector<Tensor> in = graph.operands(node);
  const Tensor& weights = in[FusedConv::kWeights];
  const int side = doubled_map(graph, join->inputs[0]) != kAbsent ? 0 : 1;
  const ValueId coarse = doubled_map(graph, join->inputs[side]);
  if (coarse == kAbsent || graph.producer(join->inputs[1 - side]) == nullptr ||
      !conv->conv.resolved_window(std::vector{in[0], weights}).is_pointwise()) {
    return false;
  }

  Graph& target = rewriter.target();
  const auto weights_of = [&](int part) {
    const int64_t cut = graph.shape(join->inputs[0])[1];
    return target.add_constant(ops::Slice().evaluate(
        {weights, Tensor::ints({part == 0 ? 0 : cut}),
         Tensor::ints({part == 0 ? cut : weights.dim(1)}), Tensor::ints({1})})[0]);
  };
  const ValueId factor = rewriter.map(node.inputs[FusedConv::kFactor]);
  const ValueId no_bias = target.add_constant(Tensor::zeros(in[FusedConv::kBias].type()));
  const ValueId addend =
      target.add(node.name, FusedConv(), {rewriter.map(coarse), weights_of(side), factor, no_bias});
  rewriter.replace(node.outputs[0],
                   target.add(node.name, *conv,
                              {rewriter.map(join->inputs[1 - side]), weights_of(1 - side), factor,
                               rewriter.map(node.inputs[FusedConv::kBias]),
                               rewriter.map(node.input(FusedConv::kResidual)), addend}));
  return true;
}

}  // namespace

Graph hoist_upsampling(const Graph& graph) {
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    if (!hoist(graph, node, rewriter)) rewriter.copy(node);
  }
  return rewriter.finish();
}

}  // namespace oncelook
