#include "formats/onnx/export/lower.h"

#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/spread.h"

namespace oncelook::onnx {
namespace {

ValueId lower_activation(Builder& b, Activation function, ValueId x) {
  using Kind = Activation::Kind;
  if (function.kind == Kind::silu) return b.mul(x, b.sigmoid(x));
  if (function.kind == Kind::hard_swish)
    return b.mul(x, b.activate({Kind::hard_sigmoid, 1.0F / 6, 0.5F}, x));
  if (function.kind != Kind::mish) return b.activate(function, x);
  return b.mul(x, b.activate({Kind::tanh}, b.apply(ops::Unary(ops::Unary::Kind::softplus), {x})));
}

ValueId lower_attention(Builder& b, const ops::MapAttention& op, const ValueIds& in) {
  const Shape map = b.shape(in[2]);
  const int64_t run = map[2] * map[3] / op.areas;
  // As areas, heads, depth, cells.
  const auto split = [&](ValueId x) {
    return b.transpose(b.reshape(x, {op.heads, -1, op.areas, run}), {2, 0, 1, 3});
  };
  const ValueId queries = b.transpose(split(in[0]), {0, 1, 3, 2});
  const ValueId logits = b.apply(ops::MatMul(), {queries, split(in[1])});
  const ValueId weights =
      b.transpose(b.softmax(b.mul(logits, b.scalar(op.scale)), 3), {0, 1, 3, 2});
  const ValueId mixed = b.apply(ops::MatMul(), {split(in[2]), weights});
  return b.reshape(b.transpose(mixed, {1, 2, 0, 3}), map);
}

// Gathers each position's patch, and multiplies it by that position's own matrix.
ValueId lower_local_conv(Builder& b, const ops::LocalConv& op, const ValueIds& in) {
  const std::vector<Tensor> operands{b.tensor(in[0]), b.tensor(in[1])};
  const Shape result = op.infer(operands)[0].shape;
  const auto [y, x] = op.resolved_window(operands);
  const ValueId padded =
      b.apply(ops::Pad(),
              {in[0], b.ints({0, 0, y.pad_before, x.pad_before, 0, 0, y.pad_after, x.pad_after})});
  const Shape map = b.shape(padded);
  Shape cells;
  for_each_offset({result[2], result[3], y.size, x.size},
                  {y.stride * map[3], x.stride, y.dilation * map[3], x.dilation}, 0,
                  [&](int64_t cell) { cells.push_back(cell); });
  const int64_t positions = result[2] * result[3];
  const ValueId taps =
      b.reshape(b.gather(b.reshape(padded, {map[1], -1}), 1, cells), {map[1], positions, -1});
  const ValueId patches = b.reshape(b.transpose(taps, {1, 0, 2}), {positions, -1, 1});
  const ValueId sums =
      b.apply(ops::MatMul(), {b.reshape(in[1], {positions, result[1], -1}), patches});
  return b.reshape(b.transpose(sums, {1, 0, 2}), result);
}

// Spells out the window, so that no reader has to work it out.
ValueId lower_conv(Builder& b, ops::Conv op, const ValueIds& in) {
  const auto [y, x] = op.resolved_window(std::vector{b.tensor(in[0]), b.tensor(in[1])});
  op.window.kernel_shape = {y.size, x.size};
  op.window.pads = {y.pad_before, x.pad_before, y.pad_after, x.pad_after};
  op.window.auto_pad = "NOTSET";
  return b.apply(op, in);
}

}  // namespace

ValueIds append_lowered(Builder& b, const Graph& source, const ValueIds& inputs) {
  ValueIds mapped(source.values().size(), kAbsent);
  for (size_t i = 0; i < inputs.size(); ++i) mapped[source.inputs()[i]] = inputs[i];
  const auto map = [&](ValueIds ids) {
    for (ValueId& id : ids) {
      if (id == kAbsent) continue;
      if (mapped[id] == kAbsent) mapped[id] = b.constant(source.value(id).tensor);
      id = mapped[id];
    }
    return ids;
  };
  for (const Node& node : source.nodes()) {
    b.set_name(node.name);
    const ValueIds in = map(node.inputs);
    ValueId& out = mapped[node.outputs[0]];
    if (const auto* activate = node.as<ops::Activate>()) {
      out = lower_activation(b, activate->activation, in[0]);
    } else if (const auto* attention = node.as<ops::MapAttention>()) {
      out = lower_attention(b, *attention, in);
    } else if (const auto* local = node.as<ops::LocalConv>()) {
      out = lower_local_conv(b, *local, in);
    } else if (const auto* conv = node.as<ops::Conv>()) {
      out = lower_conv(b, *conv, in);
    } else {
      out = b.apply(node.op, in)[0];
    }
  }
  return map(source.outputs());
}

}  // namespace oncelook::onnx
