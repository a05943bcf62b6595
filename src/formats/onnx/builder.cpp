#include "formats/onnx/builder.h"

#include "base/error.h"
#include "ops/elementwise.h"
#include "ops/lanes.h"
#include "ops/reorder.h"
#include "ops/select.h"

namespace oncelook::onnx {

ValueIds Builder::apply(std::shared_ptr<const Op> op, ValueIds inputs) {
  while (!inputs.empty() && inputs.back() == kAbsent) inputs.pop_back();
  const auto is_known = [this](ValueId id) { return id == kAbsent || is_constant(id); };
  if (!std::ranges::all_of(inputs, is_known)) {
    return graph_.add_node(name_, std::move(op), std::move(inputs));
  }
  const std::vector<Tensor> operands = graph_.operands({.inputs = std::move(inputs)});
  const TensorTypes types = op->infer(operands);
  for (const TensorType& type : types) folded_bytes_ += type.bytes();
  folded_flops_ += op->flops(operands, types[0]);
  if (folded_bytes_ > kMaxFoldedBytes || folded_flops_ > kMaxFoldedFlops) {
    fail(ErrorCode::too_large,
         "working out a constant of {} passes the limit of {} MB or {} GFLOP for all constants",
         to_string(types[0].shape), kMaxFoldedBytes >> 20, kMaxFoldedFlops / 1e9);
  }
  ValueIds results;
  for (Tensor& result : op->evaluate(operands)) results.push_back(constant(std::move(result)));
  return results;
}

ValueId Builder::softmax(ValueId x, int64_t axis) {
  ops::Softmax op;
  op.axis = axis;
  return apply(op, {x});
}

ValueId Builder::cast(ValueId x, DType to) {
  return dtype(x) == to ? x : apply(ops::Cast(to), {x});
}

ValueId Builder::reshape(ValueId x, const Shape& to) {
  if (graph_.shape(x) == to) return x;
  ops::Reshape op;
  op.allowzero = std::ranges::count(to, 0) > 0 ? 1 : 0;
  return apply(op, {x, ints(to)});
}

ValueId Builder::transpose(ValueId x, Shape perm) {
  return apply(ops::Transpose(std::move(perm)), {x});
}

ValueId Builder::slice(ValueId x, int64_t axis, int64_t start, int64_t end) {
  if (start == 0 && end == graph_.shape(x)[resolve_axis(axis, rank(x))]) return x;
  return apply(ops::Slice(), {x, ints({start}), ints({end}), ints({axis})});
}

ValueId Builder::gather(ValueId x, int64_t axis, const Shape& indices) {
  const auto has_gap = [](int64_t a, int64_t b) { return b != a + 1; };
  if (std::ranges::adjacent_find(indices, has_gap) == indices.end() && !indices.empty()) {
    return slice(x, axis, indices.front(), indices.back() + 1);
  }
  ops::Gather op;
  op.axis = axis;
  return apply(op, {x, ints(indices)});
}

ValueId Builder::concat(ValueIds parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  ops::Concat op;
  op.axis = axis;
  return apply(op, std::move(parts));
}

std::optional<float> uniform_value(const Graph& graph, ValueId id) {
  if (id == kAbsent) return std::nullopt;
  const Tensor& tensor = graph.value(id).tensor;
  if (!tensor.has_values() || tensor.dtype() != DType::f32 || tensor.size() == 0) {
    return std::nullopt;
  }
  const std::span<const float> values = tensor.values<float>();
  if (std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end()) return std::nullopt;
  return values[0];
}

}  // namespace oncelook::onnx
