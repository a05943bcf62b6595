#include "formats/onnx/tracer.h"

#include <numeric>

#include "ops/arithmetic.h"
#include "ops/indexed.h"
#include "ops/reorder.h"
#include "ops/select.h"
#include "ops/spread.h"

namespace oncelook::onnx {
namespace {

// The elements from one index to the next along `axis`.
int64_t run_after(const Shape& shape, int axis) {
  return std::accumulate(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies{});
}

}  // namespace

int64_t offset_of(int64_t index, const Shape& shape, const Shape& strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    offset += index % shape[axis] * strides[axis];
  }
  return offset;
}

bool Tracer::only_moves(const Graph& graph, const Node& node) {
  if (node.as<ops::Gather>() || node.as<ops::ScatterNd>()) {
    return graph.value(node.inputs[1]).is_constant();
  }
  return node.as<ops::Reshape>() || node.as<ops::Transpose>() || node.as<ops::Slice>() ||
         node.as<ops::Concat>() || node.as<ops::Expand>();
}

const Tracer::Walk& Tracer::walk_of(const Node& node) {
  const auto [found, is_new] = walks_.try_emplace(node.outputs[0]);
  Walk& walk = found->second;
  if (!is_new) return walk;
  const Shape& from = graph_.shape(node.inputs[0]);
  const Shape strides = row_major_strides(from);
  if (const auto* transpose = node.as<ops::Transpose>()) {
    for (const int64_t axis : transpose->perm) walk.strides.push_back(strides[axis]);
    if (transpose->perm.empty()) walk.strides.assign(strides.rbegin(), strides.rend());
  } else if (node.as<ops::Slice>()) {
    for (const ops::Slice::Range& range : ops::Slice::ranges(graph_.operands(node))) {
      const int64_t stride = strides[walk.strides.size()];
      walk.first += range.start * stride;
      walk.strides.push_back(range.step * stride);
    }
  } else {
    walk.strides = ops::broadcast_strides(from, graph_.shape(node.outputs[0]));
  }
  return walk;
}

// Scatters the updates' own numbers, once, over zeros.
Element Tracer::scattered_from(const Node& node, int64_t index) {
  Tensor& numbers = scattered_[node.outputs[0]];
  if (!numbers.present()) {
    Tensor updates = Tensor::zeros({DType::i64, graph_.shape(node.inputs[2])});
    std::iota(updates.mutable_values<int64_t>().begin(), updates.mutable_values<int64_t>().end(),
              1);
    numbers = node.op->evaluate({Tensor::zeros({DType::i64, graph_.shape(node.inputs[0])}),
                                 graph_.value(node.inputs[1]).tensor, updates})[0];
  }
  const int64_t number = numbers.values<int64_t>()[index];
  return number == 0 ? Element{node.inputs[0], index} : Element{node.inputs[2], number - 1};
}

Element Tracer::moved_from(Element element) {
  const Node& node = *graph_.producer(element.value);
  const Shape& shape = graph_.shape(element.value);
  const int64_t index = element.index;
  if (node.as<ops::Reshape>()) return {node.inputs[0], index};
  if (node.as<ops::ScatterNd>()) return scattered_from(node, index);
  if (const auto* concat = node.as<ops::Concat>()) {
    const int axis = resolve_axis(concat->axis, static_cast<int>(shape.size()));
    const int64_t run = run_after(shape, axis);
    int64_t within = index % (shape[axis] * run);
    for (const ValueId part : node.inputs) {
      const int64_t length = graph_.shape(part)[axis] * run;
      if (within < length) return {part, index / (shape[axis] * run) * length + within};
      within -= length;
    }
  }
  if (const auto* gather = node.as<ops::Gather>()) {
    const Shape& from = graph_.shape(node.inputs[0]);
    const int axis = resolve_axis(gather->axis, static_cast<int>(from.size()));
    const int64_t run = run_after(from, axis);
    const auto picks = graph_.value(node.inputs[1]).tensor.values<int64_t>();
    const int64_t pick = ops::resolve_index(picks[index / run % std::ssize(picks)], from[axis]);
    return {node.inputs[0],
            (index / run / std::ssize(picks) * from[axis] + pick) * run + index % run};
  }
  const Walk& walk = walk_of(node);
  return {node.inputs[0], walk.first + offset_of(index, shape, walk.strides)};
}

}  // namespace oncelook::onnx
