#include "formats/darknet/layer_builder.h"

#include "ops/activate.h"
#include "ops/reorder.h"
#include "ops/select.h"

namespace oncelook::darknet {
namespace {

// Gives kAbsent for a name that it does not know. The rare functions are built from common ones.
ValueId apply_activation(LayerBuilder& layer, std::string_view name, ValueId x) {
  using enum Activation::Kind;
  const auto apply = [&layer](ValueId input, Activation function) {
    return layer.add(ops::Activate(function), {input});
  };
  // Slope `gentle` everywhere, and `steep` between `low` and `high`.
  const auto three_slopes = [&](float gentle, float steep, float low, float high, float offset) {
    const ValueId middle = layer.scaled(apply(x, {clip, low, high}), steep - gentle, offset);
    return layer.sum(middle, layer.scaled(x, gentle));
  };
  if (name == "linear") return x;
  if (name == "leaky" || name == "revleaky") return apply(x, {leaky, 0.1F});
  if (name == "relu") return apply(x, {leaky, 0});
  if (name == "relie") return apply(x, {leaky, 0.01F});
  if (name == "relu6") return apply(x, {clip, 0, 6});
  if (name == "hardtan") return apply(x, {clip, -1, 1});
  if (name == "logistic") return apply(x, {sigmoid});
  if (name == "swish") return apply(x, {silu});
  if (name == "mish") return apply(x, {mish});
  if (name == "tanh") return apply(x, {tanh});
  if (name == "elu") return apply(x, {elu, 1});
  if (name == "selu") return layer.scaled(apply(x, {elu, 1.6732F}), 1.0507F);
  if (name == "loggy") return layer.scaled(apply(x, {sigmoid}), 2, -1);
  if (name == "ramp") return layer.scaled(apply(x, {leaky, 0.1F / 1.1F}), 1.1F);
  if (name == "hard_mish") return layer.product(x, apply(x, {hard_sigmoid, 0.5F, 1}));
  if (name == "lhtan") return three_slopes(0.001F, 1, 0, 1, 0);
  if (name == "plse") return three_slopes(0.01F, 0.125F, -4, 4, 0.5F);
  if (name == "gelu") {
    const ValueId cubic = layer.scaled(layer.product(x, x), 2 * 0.035677F, 2 * 0.797885F);
    return layer.product(x, apply(layer.product(x, cubic), {sigmoid}));
  }
  return kAbsent;
}

}  // namespace

LayerBuilder::LayerBuilder(BuildState& build_state, int layer_index)
    : state(build_state),
      index(layer_index),
      section(state.cfg.layers[index]),
      row{.name = std::to_string(index), .kind = section.kind()} {}

ValueId LayerBuilder::output_of(int layer, std::string_view key) {
  row.inputs.push_back(layer);
  if (layer < 0) return model().graph.inputs()[0];
  if (state.outputs[layer] == kAbsent) {
    section.reject(key,
                   "layer {} reads layer {}, which is a detection head and gives no features. "
                   "A [route] to an earlier layer belongs after a head.",
                   index, layer);
  }
  return state.outputs[layer];
}

int LayerBuilder::resolve_layer(std::string_view key, int reference) const {
  const int layer = reference < 0 ? index + reference : reference;
  if (layer < 0 || layer >= index) {
    section.reject(key, "{} must name a layer before this one, which is layer {}, but {} means {}.",
                   key, index, reference, layer);
  }
  return layer;
}

ValueIds LayerBuilder::sources(std::string_view key) {
  constexpr size_t kMaxSources = 256;
  const std::vector<int> references = section.integers(key);
  if (references.size() > kMaxSources) {
    section.reject(key, "{} may list {} layers, not {}.", key, kMaxSources, references.size());
  }
  ValueIds values;
  for (const int reference : references) {
    values.push_back(output_of(resolve_layer(key, reference), key));
  }
  return values;
}

ValueId LayerBuilder::source(std::string_view key) {
  const ValueIds values = sources(key);
  if (values.size() != 1) section.reject(key, "{} needs one layer, not {}.", key, values.size());
  return values[0];
}

ValueId LayerBuilder::stored(std::string_view name, Shape shape, StoredArray array) {
  double count = 1;
  for (const int64_t extent : shape) count *= static_cast<double>(extent);
  if (count > kMaxTensorElements ||
      count > static_cast<double>(kMaxParameters - model().parameters)) {
    fail(ErrorCode::too_large,
         "{}: weights of {} are past the limits of {} values in a layer and {} in a network.",
         section.where(), to_string(shape), kMaxTensorElements, kMaxParameters);
  }
  const Tensor placeholder = Tensor::placeholder({DType::f32, std::move(shape)});
  row.parameters += placeholder.size();
  model().parameters += placeholder.size();
  if (array.role == StoredArray::Role::trained) model().trainable_parameters += placeholder.size();
  array.constant = model().graph.add_constant(placeholder, fmt::format("{}.{}", index, name));
  array.layer = index;
  return state.network.arrays.emplace_back(std::move(array)).constant;
}

ValueId LayerBuilder::add_node(std::shared_ptr<const Op> op, ValueIds inputs) {
  Graph& graph = model().graph;
  try {
    const ValueId output = graph.add_node(row.name, std::move(op), std::move(inputs))[0];
    row.flops += graph.flops(graph.nodes().back());
    return output;
  } catch (const Error& error) {
    fail(error.code(), "{}: layer {}.", section.where(), error.what());
  }
}

ValueId LayerBuilder::sum(ValueId a, ValueId b) {
  return add(ops::Arithmetic(ops::Arithmetic::Kind::add), {a, b});
}

ValueId LayerBuilder::product(ValueId a, ValueId b) {
  return add(ops::Arithmetic(ops::Arithmetic::Kind::multiply), {a, b});
}

ValueId LayerBuilder::scaled(ValueId x, float factor, float offset) {
  if (factor != 1) x = product(x, constant(Tensor::of<float>({}, {factor})));
  return offset != 0 ? sum(x, constant(Tensor::of<float>({}, {offset}))) : x;
}

ValueId LayerBuilder::part(ValueId x, int axis, int64_t first, int64_t end, int64_t step) {
  if (first == 0 && end == shape(x)[axis] && step == 1) return x;
  const auto list = [this](int64_t value) { return constant(Tensor::ints({value})); };
  return add(ops::Slice(), {x, list(first), list(end), list(axis), list(step)});
}

ValueId LayerBuilder::joined(const ValueIds& parts) {
  return parts.size() == 1 ? parts[0] : add(ops::Concat(), parts);
}

ValueId LayerBuilder::reshaped(ValueId x, int64_t channels, int64_t height, int64_t width) {
  if (shape(x) == Shape{1, channels, height, width}) return x;
  return add(ops::Reshape(), {x, constant(Tensor::ints({0, channels, height, width}))});
}

ValueId LayerBuilder::activated(ValueId x, std::string_view fallback) {
  const std::string name = section.text("activation", fallback);
  const ValueId result = apply_activation(*this, name, x);
  if (result == kAbsent) {
    section.reject_unimplemented("activation",
                                 "Darknet runs a name that it does not know as relu: if the "
                                 "model was trained that way, write activation=relu.");
  }
  if (name != "linear") note(name);
  return result;
}

void LayerBuilder::note(std::string_view words) {
  if (!row.detail.empty()) row.detail += ' ';
  row.detail += words;
}

void LayerBuilder::require_same_size(std::string_view key, ValueId a, ValueId b) const {
  const Shape first = shape(a);
  const Shape second = shape(b);
  if (first[2] == second[2] && first[3] == second[3]) return;
  const InputRecipe& input = model().input;
  // The coarsest map shows the stride that the input size must suit.
  int64_t coarsest = input.width;
  for (const LayerInfo& earlier : model().layers) {
    if (earlier.output_shape[2] > 1) coarsest = std::min(coarsest, earlier.output_shape[2]);
  }
  const int stride = input.width >= 48 * coarsest ? 64 : 32;
  section.reject(key, "[{}] needs maps of one size, but they are {}x{} and {}x{}. {}",
                 section.kind(), first[3], first[2], second[3], second[2],
                 input.width % stride == 0 && input.height % stride == 0
                     ? "Check its layer numbers."
                     : fmt::format("The input is {}x{}: make both sides multiples of {}.",
                                   input.width, input.height, stride));
}

}  // namespace oncelook::darknet
