#include <fmt/core.h>

#include "cpu/conv/separable.h"
#include "cpu/steps/conv_node.h"
#include "ops/conv.h"

namespace oncelook::cpu {
namespace {

// The convolution that alone reads the output of `conv`, if it could run in the same step.
std::optional<ConvNode> follower(const Lowering& lowering, const ConvNode& conv,
                                 ValueId first_out) {
  if (conv.values.residual != kAbsent) return std::nullopt;
  std::optional<ConvNode> next = ConvNode::of(lowering, lowering.only_reader(conv.values.out));
  // Values are numbered in running order, and the residual must exist when the step begins.
  if (next && next->values.residual >= first_out) return std::nullopt;
  return next;
}

bool lower_separable(Lowering& lowering, const ConvNode& first) {
  const bool expands = first.is_plain_pointwise();
  const std::optional<ConvNode> depthwise =
      expands ? follower(lowering, first, first.values.out) : first;
  if (!depthwise || !depthwise->layer.is_depthwise()) return false;
  // A map that the cores' own caches hold gains nothing.
  if (lowering.layout.type(depthwise->values.in).bytes() < core_cache_bytes() / 2) return false;
  std::optional<ConvNode> project = follower(lowering, *depthwise, first.values.out);
  if (project && !project->is_plain_pointwise()) project.reset();
  if (!expands && !project) return false;

  Step step{.layer = first.node->name, .reads = {first.values.in}};
  ConvValues values{first.values.in};
  const auto take = [&]<typename Kind>(const ConvNode& conv, const Kind*& packed,
                                       const char* name) {
    packed = &dynamic_cast<const Kind&>(conv.fastest(lowering));
    lowering.claimed[lowering.index_of(*conv.node)] = true;
    step.kernel += (step.kernel.empty() ? "" : "+") + std::string(name);
    step.work += packed->work(conv.out.height, conv.out.width);
    values.out = conv.values.out;
    values.residual = conv.values.residual;
  };
  SeparableBlock block{.channels = depthwise->out.channels};
  if (expands) take(first, block.expand, "expand");
  take(*depthwise, block.depthwise, "depthwise");
  if (project) take(*project, block.project, "project");
  if (values.residual != kAbsent) step.reads.push_back(values.residual);
  step.writes = {values.out};
  step.run = [block, values](Frame& frame) { block.run(values.maps(frame), frame.workers); };
  lowering.steps.push_back(std::move(step));
  return true;
}

// One cell's window in the order of the weights: channel, row, column.
void gather_window(const Map& in, const Window& window, int y, int x, float* patch) {
  for (int channel = 0; channel < in.channels; ++channel) {
    for (int tap = 0; tap < window.taps(); ++tap) {
      const int row = window.y.source(y, tap / window.x.size);
      const int column = window.x.source(x, tap % window.x.size);
      const bool inside = row >= 0 && row < in.height && column >= 0 && column < in.width;
      *patch++ = inside ? *in.at(row, column, channel).data : 0;
    }
  }
}

}  // namespace

bool lower_convolution(Lowering& lowering, const Node& node) {
  const std::optional<ConvNode> conv = ConvNode::of(lowering, &node);
  if (!conv) return false;
  if (!lower_separable(lowering, *conv)) {
    const Convolution& packed = conv->fastest(lowering);
    lowering
        .add(node, packed.name() + (conv->layer.pooled ? "+pool" : ""),
             [&packed, values = conv->values](Frame& frame) {
               packed.run(values.maps(frame), frame.workers);
             })
        .work = packed.work(conv->out.height, conv->out.width);
  }
  conv->layer.weights.release_pages();
  return true;
}

// Each weight is used once, so packing would gain nothing: they are read where they lie.
bool lower_local_convolution(Lowering& lowering, const Node& node) {
  const auto* op = node.as<ops::LocalConv>();
  if (op == nullptr || !lowering.layout.is_map(node.inputs[0]) ||
      !lowering.graph.value(node.inputs[1]).is_constant()) {
    return false;
  }
  const std::vector<Tensor> operands = lowering.graph.operands(node);
  const auto run = [window = op->resolved_window(operands), weights = operands[1],
                    input = node.inputs[0], output = node.outputs[0],
                    dot = product_kernels().dot](Frame& frame) {
    const Map in = frame.map(input);
    const Map out = frame.map(output);
    const int depth = in.channels * window.taps();
    frame.workers.run(out.cells(), [&](int cell, Worker& worker) {
      const auto [patch] = worker.scratch.carve<float>(depth);
      gather_window(in, window, cell / out.width, cell % out.width, patch);
      for (int filter = 0; filter < out.channels; ++filter) {
        const int64_t row = int64_t{cell} * out.channels + filter;
        out.pixels[cell][filter] = dot(patch, weights.values<float>().data() + row * depth, depth);
      }
    });
  };
  const auto count = static_cast<double>(operands[1].size());
  lowering.add(node, "local fp32", run).work = {count, 0, count * sizeof(float)};
  return true;
}

}  // namespace oncelook::cpu
