#include "cpu/steps/conv_node.h"

#include <fmt/core.h>

#include <algorithm>

#include "cpu/conv/choose.h"
#include "cpu/conv/depthwise.h"
#include "ops/fused_conv.h"

namespace oncelook::cpu {
namespace {

Algorithm fastest_direct(const ConvNode& conv) {
  std::vector<Algorithm> algorithms = algorithms_for(conv.layer, conv.allow_int16);
  std::erase_if(algorithms, [](Algorithm a) { return a.scheme != Algorithm::kDirect; });
  return std::ranges::min(algorithms, {}, [&](Algorithm algorithm) {
    return estimated_cycles(conv.layer, algorithm, conv.out.height, conv.out.width);
  });
}

}  // namespace

std::optional<ConvNode> ConvNode::of(const Lowering& lowering, const Node* node) {
  using ops::FusedConv;
  const FusedConv* op = node != nullptr ? node->as<FusedConv>() : nullptr;
  if (op == nullptr || !lowering.layout.is_map(node->inputs[0]) ||
      !lowering.layout.is_map(node->outputs[0])) {
    return std::nullopt;
  }
  const std::vector<Tensor> in = lowering.graph.operands(*node);
  constexpr int64_t kOutputsForTwoWideTasks = 12 << 10;
  const int threads = lowering.workers.threads();
  const bool narrow = threads > 4 && lowering.graph.value(node->outputs[0]).tensor.size() <
                                         threads * kOutputsForTwoWideTasks;
  return ConvNode{node,
                  {op->conv.resolved_window(std::vector{in[0], in[FusedConv::kWeights]}),
                   static_cast<int>(op->conv.group), in[FusedConv::kWeights],
                   in[FusedConv::kFactor], in[FusedConv::kBias], op->activation, op->pooled,
                   node->input(FusedConv::kCoarse) != kAbsent, narrow},
                  {node->inputs[0], node->outputs[0], node->input(FusedConv::kResidual),
                   node->input(FusedConv::kCoarse)},
                  lowering.layout.map(node->outputs[0]),
                  lowering.allows_int16[lowering.index_of(*node)]};
}

// What may change with the input size is part of the key: the padding, and whether a pool fused.
std::string ConvNode::key(const Lowering& lowering, std::string_view use) const {
  const std::vector<Node>& nodes = lowering.graph.nodes();
  const auto ordinal = std::count_if(nodes.data(), node, [](const Node& earlier) {
    return earlier.as<ops::FusedConv>() != nullptr;
  });
  return fmt::format("{} {} {} {} {} {}", use, ordinal, layer.pooled, layer.window.y.pad_before,
                     layer.window.x.pad_before, node->name);
}

const Convolution& ConvNode::fastest(Lowering& lowering) const {
  if (layer.is_depthwise() || is_plain_pointwise()) return by_cells(lowering);
  return lowering.store.get(key(lowering, "whole"), lowering.workers, [&](Packer& packer) {
    return make_fastest_convolution(layer, allow_int16, out.height, out.width, packer);
  });
}

const CellConvolution& ConvNode::by_cells(Lowering& lowering) const {
  return dynamic_cast<const CellConvolution&>(
      lowering.store.get(key(lowering, "cells"), lowering.workers,
                         [&](Packer& packer) -> std::unique_ptr<Convolution> {
                           if (layer.is_depthwise())
                             return std::make_unique<DepthwiseConvolution>(layer, packer);
                           return make_convolution(layer, fastest_direct(*this), packer);
                         }));
}

}  // namespace oncelook::cpu
