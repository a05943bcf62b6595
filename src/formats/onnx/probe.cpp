#include "formats/onnx/probe.h"

#include <cmath>

#include "formats/onnx/builder.h"
#include "graph/extract.h"
#include "ops/batch_norm.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/lanes.h"
#include "ops/matmul.h"

namespace oncelook::onnx {
namespace {

constexpr int kMaxProbeDepth = 200;
constexpr int64_t kMaxProbeSteps = 1'000'000;

// Whether `id` is a softmax, perhaps rearranged. A convolution of that only takes the bins' mean.
bool is_distribution(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(id);
  for (int step = 0; node && Tracer::only_moves(graph, *node) && step < kMaxProbeDepth; ++step) {
    node = graph.producer(node->inputs[0]);
  }
  return node != nullptr && node->as<ops::Softmax>() != nullptr;
}

}  // namespace

ValueIds find_raw_maps(const Graph& graph) {
  ValueIds layers = graph.inputs();
  for (const Node& node : graph.nodes()) {
    const bool is_layer = node.as<ops::Conv>() || node.as<ops::BatchNorm>();
    if (is_layer && graph.shape(node.outputs[0]).size() == 4 &&
        !is_distribution(graph, node.inputs[0])) {
      layers.push_back(node.outputs[0]);
    }
  }
  const std::vector<bool> in_network = values_needed(graph, {}, layers);
  ValueIds network;
  for (ValueId id = 0; id < std::ssize(in_network); ++id) {
    if (in_network[id] && !graph.value(id).is_constant()) network.push_back(id);
  }
  const std::vector<bool> in_decode = values_needed(graph, network, graph.outputs());
  std::erase_if(network, [&](ValueId id) { return !in_decode[id]; });
  return network.empty() ? graph.inputs() : network;
}

float seeded_value(Element element) {
  uint64_t bits = (static_cast<uint64_t>(element.value) << 32) + element.index + 1;
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 29)) * 0x9E3779B97F4A7C15U;
  return static_cast<float>(bits >> 48) / 16384 - 2;
}

Probe::Probe(const Graph& graph, const ValueIds& raw_maps)
    : graph_(graph), tracer_(graph), is_raw_(graph.values().size()), source_(seeded_value) {
  for (const ValueId id : raw_maps) is_raw_[id] = true;
}

void Probe::feed(Source source) {
  source_ = std::move(source);
  known_.clear();
}

std::vector<Element> Probe::reads(Element element) {
  std::vector<Element> found;
  feed([&found](Element raw) { return seeded_value(found.emplace_back(raw)); });
  at(element);
  feed(seeded_value);
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

float Probe::at(Element element) {
  for (;; element = tracer_.moved_from(element)) {
    const Tensor& tensor = graph_.value(element.value).tensor;
    if (++steps_ > kMaxProbeSteps || tensor.dtype() != DType::f32) return NAN;
    if (is_raw_[element.value]) return source_(element);
    if (tensor.has_values()) return tensor.values<float>()[element.index];
    if (!Tracer::only_moves(graph_, *graph_.producer(element.value))) break;
  }
  if (const auto found = known_.find(element); found != known_.end()) return found->second;
  if (depth_ == kMaxProbeDepth) return NAN;
  ++depth_;
  const float value = compute(element);
  --depth_;
  return known_[element] = value;
}

float Probe::compute(Element element) {
  const Node& node = *graph_.producer(element.value);
  const int rank = graph_.value(element.value).tensor.rank();
  if (const auto* softmax = node.as<ops::Softmax>()) {
    return along_lane(node, resolve_axis(softmax->axis, rank), element.index);
  }
  if (node.as<ops::Reduce>()) {
    return along_lane(node, ops::Reduce::axis(graph_.operands(node)), element.index);
  }
  if (const auto* conv = node.as<ops::Conv>()) {
    const bool pointwise = conv->resolved_window(graph_.operands(node)).is_pointwise();
    return pointwise ? along_lane(node, 1, element.index) : NAN;
  }
  if (node.as<ops::MatMul>()) return product(node, element.index);
  const bool is_element_wise = node.as<ops::Activate>() || node.as<ops::Arithmetic>() ||
                               node.as<ops::Unary>() || node.as<ops::Binary>();
  return is_element_wise ? element_wise(node, element.index) : NAN;
}

// Runs the node on the one lane of its first input that the element needs.
float Probe::along_lane(const Node& node, int axis, int64_t index) {
  std::vector<Tensor> operands = graph_.operands(node);
  const auto is_known = [](const Tensor& tensor) {
    return !tensor.present() || tensor.has_values();
  };
  const int64_t length = operands[0].dim(axis);
  if (!std::all_of(operands.begin() + 1, operands.end(), is_known)) return NAN;
  if ((steps_ += length) > kMaxProbeSteps) return NAN;
  const int64_t stride = row_major_strides(operands[0].shape())[axis];
  const int64_t results = graph_.shape(node.outputs[0])[axis];
  const auto place = [&](int64_t extent, int64_t i) {
    return (index / stride / results * extent + i) * stride + index % stride;
  };
  Shape lane(operands[0].rank(), 1);
  lane[axis] = length;
  operands[0] = Tensor::zeros({DType::f32, lane});
  for (int64_t i = 0; i < length; ++i) {
    operands[0].mutable_values<float>()[i] = at({node.inputs[0], place(length, i)});
  }
  const Tensor computed = node.op->evaluate(operands)[0];
  for (int64_t i = 0; i < results; ++i) {
    known_[{node.outputs[0], place(results, i)}] = computed.values<float>()[i];
  }
  return computed.values<float>()[index / stride % results];
}

float Probe::product(const Node& node, int64_t index) {
  const Shape& shape = graph_.shape(node.outputs[0]);
  Shape left = ops::broadcast_strides(graph_.shape(node.inputs[0]), shape);
  Shape right = ops::broadcast_strides(graph_.shape(node.inputs[1]), shape);
  const int64_t left_step = std::exchange(left.back(), 0);
  const int64_t right_step = std::exchange(right[shape.size() - 2], 0);
  float sum = 0;
  for (int64_t k = 0; k < graph_.shape(node.inputs[0]).back() && !std::isnan(sum); ++k) {
    sum += at({node.inputs[0], offset_of(index, shape, left) + k * left_step}) *
           at({node.inputs[1], offset_of(index, shape, right) + k * right_step});
  }
  return sum;
}

float Probe::element_wise(const Node& node, int64_t index) {
  const Shape& shape = graph_.shape(node.outputs[0]);
  std::vector<Tensor> operands;
  for (const ValueId id : node.inputs) {
    if (id == kAbsent) return NAN;
    const Shape& own = graph_.shape(id);
    if (own.size() > shape.size() || ops::broadcast_shape(own, shape) != shape) return NAN;
    const float value = at({id, offset_of(index, shape, ops::broadcast_strides(own, shape))});
    operands.push_back(Tensor::of<float>({}, {value}));
  }
  return node.op->evaluate(operands)[0].values<float>()[0];
}

}  // namespace oncelook::onnx
