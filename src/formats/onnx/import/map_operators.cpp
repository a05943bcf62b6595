// The operators on N, C, H, W maps.
#include <limits>

#include "base/error.h"
#include "formats/onnx/import/importer.h"
#include "ops/batch_norm.h"
#include "ops/conv.h"
#include "ops/lanes.h"
#include "ops/pool.h"
#include "ops/reorder.h"
#include "ops/resize.h"

namespace oncelook::onnx {
namespace {

Shape map_shape(const NodeReader& n, int index) {
  Shape shape = n.b.shape(n[index]);
  if (shape.size() != 4 || element_count(shape) == 0) {
    fail(ErrorCode::bad_model, "input {} must have 4 axes, but is {}", index, to_string(shape));
  }
  return shape;
}

ValueId depth_to_space(Builder& b, ValueId x, int64_t block) {
  ops::DepthToSpace op;
  op.blocksize = block;
  return b.apply(op, {x});
}

ValueId import_depth_to_space(NodeReader& n) {
  const auto op = n.configured(ops::DepthToSpace());
  const auto mode = n.attribute<std::string>("mode", "DCR");
  if (mode == "DCR") return n.b.apply(op, {n[0]});
  n.require("mode", "CRD");
  const int64_t channels = op.infer(std::vector{n.b.tensor(n[0])})[0].shape[1];
  const int64_t phases = op.blocksize * op.blocksize;
  Shape order;
  for (int64_t i = 0; i < channels * phases; ++i)
    order.push_back(i % channels * phases + i / channels);
  return n.b.apply(op, {n.b.gather(n[0], 1, order)});
}

// With the kernel equal to the stride, each input cell makes a block of its own.
ValueId import_conv_transpose(NodeReader& n) {
  const Shape weights = map_shape(n, 1);
  const int64_t block = weights[2];
  const auto conv = n.configured(ops::Conv());
  const auto is_zero = [](int64_t pad) { return pad == 0; };
  if (weights[3] != block || conv.window.strides != Shape{block, block} || conv.group != 1 ||
      conv.window.dilations != Shape{1, 1} || !std::ranges::all_of(conv.window.pads, is_zero) ||
      !std::ranges::all_of(n.attribute("output_padding", Shape{}), is_zero)) {
    fail(ErrorCode::unsupported,
         "only a square kernel equal to the stride, with no groups or padding, is implemented");
  }
  const ValueId filters = n.b.reshape(n.b.transpose(n[1], {2, 3, 1, 0}), {-1, weights[0], 1, 1});
  const ValueId bias = n.has(2) ? n.b.concat(ValueIds(block * block, n[2]), 0) : kAbsent;
  return depth_to_space(n.b, n.b.apply(ops::Conv(), {n[0], filters, bias}), block);
}

// Spreads the scales or sizes of the listed axes over all four.
template <typename T>
std::vector<T> for_all_axes(const Tensor& given, const Shape& axes, std::vector<T> all) {
  if (given.size() != std::ssize(axes)) {
    fail(ErrorCode::bad_model, "{} scales or sizes are needed, not {}", axes.size(), given.size());
  }
  for (size_t i = 0; i < axes.size(); ++i) all[resolve_axis(axes[i], 4)] = given.values<T>()[i];
  return all;
}

ValueId resize_maps(Builder& b, const ops::Resize& op, ValueId x, std::vector<float> scales) {
  const bool channels_last = scales[1] != 1 && scales[3] == 1;
  if (channels_last) {
    std::rotate(scales.begin() + 1, scales.begin() + 3, scales.end());
    x = b.transpose(x, {0, 3, 1, 2});
  }
  const ValueId resized = b.apply(op, {x, kAbsent, b.constant(Tensor::floats(scales))});
  return channels_last ? b.transpose(resized, {0, 2, 3, 1}) : resized;
}

ValueId import_resize(NodeReader& n) {
  const Shape input = map_shape(n, 0);
  const bool old = n.importer.opset() < 11 || n.node.op_type() == "Upsample";
  const auto op = n.configured(old ? ops::Resize::repeating() : ops::Resize());
  // These belong to the cubic and cropping modes, which the operator refuses.
  n.ignore({"cubic_coeff_a", "exclude_outside", "extrapolation_value"});
  n.require("antialias", 0);
  n.require("keep_aspect_ratio_policy", "stretch");
  const Shape axes = n.attribute("axes", Shape{0, 1, 2, 3});
  if (!n.has(3) || n.b.tensor(n[3]).size() == 0) {
    const Tensor listed = Tensor::floats(n.attribute("scales", std::vector<float>{}));
    const Tensor scales = listed.size() > 0 ? listed : n.known(old ? 1 : 2, DType::f32);
    return resize_maps(n.b, op, n[0], for_all_axes<float>(scales, axes, {1, 1, 1, 1}));
  }
  // Whole scales, unlike sizes, hold for any input size.
  const Shape sizes = for_all_axes(n.known(3, DType::i64), axes, input);
  std::vector<float> scales;
  for (int axis = 0; axis < 4; ++axis) {
    if (sizes[axis] % input[axis] != 0)
      return n.b.apply(op, {n[0], kAbsent, kAbsent, n.b.ints(sizes)});
    scales.push_back(static_cast<float>(sizes[axis]) / static_cast<float>(input[axis]));
  }
  return resize_maps(n.b, op, n[0], scales);
}

ValueId import_clip(NodeReader& n) {
  using Kind = ops::Arithmetic::Kind;
  ValueId x = n[0];
  Activation clip{Activation::Kind::clip, n.attribute("min", std::numeric_limits<float>::lowest()),
                  n.attribute("max", std::numeric_limits<float>::max())};
  for (const int index : {1, 2}) {
    if (!n.has(index)) continue;
    if (const std::optional<float> limit = uniform_value(n.b.graph(), n[index])) {
      (index == 1 ? clip.alpha : clip.beta) = *limit;
    } else {
      x = n.b.arithmetic(index == 1 ? Kind::max : Kind::min, x, n[index]);
    }
  }
  return n.b.dtype(x) == DType::f32 ? n.b.activate(clip, x) : x;
}

ValueId import_swish(NodeReader& n, float usual_alpha) {
  const ValueId alpha = n.b.scalar(n.attribute("alpha", usual_alpha));
  return n.b.mul(n[0], n.b.sigmoid(n.b.mul(n[0], alpha)));
}

// ONNX Runtime saves these in the models that it has optimised.
ValueId import_fused_conv(NodeReader& n) {
  using Kind = Activation::Kind;
  const ValueId conv = n.b.apply(n.configured(ops::Conv()), {n[0], n[1], n.optional(2)});
  const auto name = n.attribute<std::string>("activation", "");
  std::vector<float> numbers = n.attribute("activation_params", std::vector<float>{});
  numbers.resize(2);
  for (const Kind kind : {Kind::leaky, Kind::clip, Kind::sigmoid, Kind::tanh, Kind::hard_sigmoid}) {
    const ops::Activate op({kind, numbers[0], numbers[1]});
    if (op.name() != (name == "Relu" ? "LeakyRelu" : name)) continue;
    return n.b.apply(op, {n.has(3) ? n.b.add(conv, n[3]) : conv});
  }
  fail(ErrorCode::unsupported, "the activation \"{}\" is not implemented", name);
}

ValueId import_prelu(NodeReader& n) {
  if (const std::optional<float> slope = uniform_value(n.b.graph(), n[1])) {
    return n.b.activate({Activation::Kind::leaky, *slope}, n[0]);
  }
  const ValueId positive = n.b.activate({Activation::Kind::leaky, 0}, n[0]);
  return n.b.add(positive, n.b.mul(n.b.sub(n[0], positive), n[1]));
}

ValueId import_image_scaler(NodeReader& n) {
  const ValueId scaled = n.b.mul(n[0], n.b.scalar(n.attribute("scale", 1.0F)));
  const std::vector<float> bias = n.attribute("bias", std::vector<float>{0});
  return n.b.add(scaled, n.b.constant(Tensor::of({std::ssize(bias), 1, 1}, bias)));
}

}  // namespace

void add_map_operators(Registry& registry) {
  using Kind = Activation::Kind;
  for (const Activation& activation :
       std::initializer_list<Activation>{{Kind::leaky, 0.01F},
                                         {Kind::sigmoid},
                                         {Kind::mish},
                                         {Kind::tanh},
                                         {Kind::elu, 1},
                                         {Kind::hard_sigmoid, 0.2F, 0.5F},
                                         {Kind::hard_swish}}) {
    registry.add(ops::Activate(activation));
  }
  registry.add("Relu", [](NodeReader& n) { return n.b.activate({Kind::leaky, 0}, n[0]); });
  registry.add("Swish", [](NodeReader& n) { return import_swish(n, 1); });
  registry.add("QuickGelu", [](NodeReader& n) { return import_swish(n, 1.702F); });
  registry.add("Clip", import_clip);
  registry.add("PRelu", import_prelu);

  registry.add(ops::Conv());
  registry.add("FusedConv", import_fused_conv);
  registry.add("ConvTranspose", import_conv_transpose);
  registry.add("BatchNormalization", [](NodeReader& n) {
    n.require("spatial", 1);
    n.require("training_mode", 0);
    n.ignore({"is_test"});
    return n.b.apply(n.configured(ops::BatchNorm()), n.inputs());
  });
  registry.add("ImageScaler", import_image_scaler);
  registry.add("MaxPool", [](NodeReader& n) {
    n.require("storage_order", 0);
    return n.b.apply(n.configured(ops::Pool(ops::Pool::Kind::max)), {n[0]});
  });
  registry.add(ops::Pool(ops::Pool::Kind::average));
  registry.add(ops::GlobalAveragePool());
  registry.add("GlobalMaxPool", [](NodeReader& n) {
    const ops::Reduce largest(ops::Reduce::Kind::max);
    return n.b.apply(largest, {n.b.apply(largest, {n[0], n.b.ints({3})}), n.b.ints({2})});
  });
  registry.add("Resize", import_resize);
  registry.add("Upsample", import_resize);
  registry.add(ops::SpaceToDepth());
  registry.add("DepthToSpace", import_depth_to_space);
}

}  // namespace oncelook::onnx
