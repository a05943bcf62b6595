// The layers that pool, move and combine maps.

#include <cmath>

#include "formats/darknet/layer_builder.h"
#include "ops/pool.h"
#include "ops/reorder.h"
#include "ops/resize.h"

namespace oncelook::darknet {
namespace {

ValueId pooled(LayerBuilder& layer, ops::Pool::Kind kind) {
  const Section& section = layer.section;
  section.refuse({"maxpool_depth", "antialiasing"});
  const ValueId x = layer.previous();
  const int stride = section.integer("stride", 1, 1);
  const int size = section.integer("size", stride, 1);
  // The total of both sides. A window must reach the map.
  const int padding = section.integer("padding", size - 1, 0, 2 * (size - 1));
  const int before = padding / 2;
  const Shape strides{section.integer("stride_y", stride, 1),
                      section.integer("stride_x", stride, 1)};
  // Padding that no window reaches is left out, so that a plain 2x2 pool looks like one.
  const auto after = [&](int axis) {
    const int64_t room = std::max<int64_t>(layer.shape(x)[2 + axis] + padding - size, 0);
    return std::max<int64_t>(padding - before - room % strides[axis], 0);
  };
  layer.note(fmt::format("{0}x{0}/{1}", size, strides[1]));
  return layer.add(ops::Pool(kind, {.kernel_shape = {size, size},
                                    .strides = strides,
                                    .pads = {before, before, after(0), after(1)}}),
                   {x});
}

// The first axis is over the inputs. Each column is scaled to sum to one, by Darknet's formulas.
Tensor normalised_shortcut_weights(const Tensor& stored, bool softmax) {
  Tensor result = TensorView::of(stored).to_tensor();
  const std::span<float> weights = result.mutable_values<float>();
  const int64_t columns = result.dim(1);
  for (int64_t column = 0; column < columns; ++column) {
    const auto for_each_input = [&](const auto& visit) {
      for (int64_t at = column; at < result.size(); at += columns) visit(weights[at]);
    };
    float largest = weights[column];
    float total = 1e-4F;
    for_each_input([&](float weight) { largest = std::max(largest, weight); });
    for_each_input([&](float& weight) {
      weight = softmax ? std::exp(weight - largest) : std::max(weight, 0.001F);
      total += weight;
    });
    for_each_input([&](float& weight) { weight /= total; });
  }
  return result;
}

// Gives inputs x (channels or 1) x 1 x 1 weights, or kAbsent for a plain sum.
ValueId shortcut_weights(LayerBuilder& layer, int64_t inputs, int64_t channels) {
  const Section& section = layer.section;
  const std::string type = section.text("weights_type", "none");
  const std::string rule = section.text("weights_normalization", "none");
  if (type == "none") return kAbsent;
  if (type != "per_channel" && type != "per_feature" && type != "per_layer") {
    section.reject_unimplemented("weights_type");
  }
  StoredArray array;
  if (rule == "relu" || rule == "avg_relu" || rule == "softmax") {
    array.convert = [softmax = rule == "softmax"](const Tensor& stored) {
      return normalised_shortcut_weights(stored, softmax);
    };
  } else if (rule != "none") {
    section.reject_unimplemented("weights_normalization");
  }
  layer.note(type);
  return layer.stored("weights", {inputs, type == "per_channel" ? channels : 1, 1, 1}, array);
}

// The original Darknet samples a source that is a whole multiple of the target's size.
ValueId sampled_like(LayerBuilder& layer, ValueId source, ValueId target) {
  const Shape from = layer.shape(source);
  const Shape to = layer.shape(target);
  const int64_t step = from[2] / to[2];
  if (step > 1 && from[2] == step * to[2] && from[3] == step * to[3]) {
    source = layer.part(layer.part(source, 2, 0, from[2], step), 3, 0, from[3], step);
  }
  layer.require_same_size("from", target, source);
  return source;
}

ops::SpaceToDepth reorg_blocks(LayerBuilder& layer) {
  layer.section.refuse({"reverse", "flatten", "extra"});
  ops::SpaceToDepth blocks;
  blocks.blocksize = layer.section.integer("stride", 1, 1, kMaxInputSide);
  layer.note(fmt::format("/{}", blocks.blocksize));
  return blocks;
}

// Multiplies the `from` layer by the previous one, whose shape `factor_shape` makes from its own.
template <typename FactorShape>
ValueId gated(LayerBuilder& layer, const FactorShape& factor_shape) {
  const ValueId factor = layer.previous();
  const ValueId x = layer.source("from");
  const Shape needed = factor_shape(layer.shape(x));
  if (layer.shape(factor) != needed) {
    layer.section.reject("from", "[{}] needs {} from the layer before it, but that gives {}.",
                         layer.section.kind(), to_string(needed), to_string(layer.shape(factor)));
  }
  return layer.activated(layer.product(x, factor), "linear");
}

}  // namespace

ValueId build_maxpool(LayerBuilder& layer) {
  return pooled(layer, ops::Pool::Kind::max);
}

ValueId build_local_avgpool(LayerBuilder& layer) {
  return pooled(layer, ops::Pool::Kind::average);
}

ValueId build_avgpool(LayerBuilder& layer) {
  return layer.add(ops::GlobalAveragePool(), {layer.previous()});
}

ValueId build_route(LayerBuilder& layer) {
  const int groups = layer.section.integer("groups", 1, 1);
  const int group = layer.section.integer("group_id", 0, 0, groups - 1);
  if (groups > 1) layer.note(fmt::format("part {} of {}", group + 1, groups));
  ValueIds parts = layer.sources("layers");
  for (ValueId& part : parts) {
    layer.require_same_size("layers", parts[0], part);
    const int64_t channels = layer.shape(part)[1];
    if (channels % groups != 0) {
      layer.section.reject("groups", "groups={} must divide the {} channels.", groups, channels);
    }
    part = layer.part(part, 1, group * channels / groups, (group + 1) * channels / groups);
  }
  return layer.joined(parts);
}

ValueId build_shortcut(LayerBuilder& layer) {
  const ValueId previous = layer.previous();
  const int64_t channels = layer.shape(previous)[1];
  const ValueIds sources = layer.sources("from");
  const float alpha = layer.section.number("alpha", 1);
  const float beta = layer.section.number("beta", 1);
  const ValueId weights = shortcut_weights(layer, std::ssize(sources) + 1, channels);
  const auto weighted = [&](ValueId x, int64_t input) {
    if (weights == kAbsent) return x;
    const int64_t count = std::min(layer.shape(weights)[1], layer.shape(x)[1]);
    return layer.product(x, layer.part(layer.part(weights, 0, input, input + 1), 1, 0, count));
  };

  ValueId total = weighted(previous, 0);
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    // Only the channels that both have are summed. The previous layer's others pass through.
    const int64_t shared = std::min(channels, layer.shape(sources[i])[1]);
    const ValueId source = layer.part(sampled_like(layer, sources[i], previous), 1, 0, shared);
    const ValueId own = layer.scaled(layer.part(total, 1, 0, shared), alpha);
    ValueIds parts{layer.sum(own, layer.scaled(weighted(source, i + 1), beta))};
    if (shared < channels) parts.push_back(layer.part(total, 1, shared, channels));
    total = layer.joined(parts);
  }
  return layer.activated(total, "linear");
}

ValueId build_upsample(LayerBuilder& layer) {
  const Section& section = layer.section;
  if (section.number("stride", 2) < 0) section.reject_unimplemented("stride");
  const auto stride = static_cast<float>(section.integer("stride", 2, 1));
  layer.note(fmt::format("x{:g}", stride));
  const ValueId scales = layer.constant(Tensor::floats({1, 1, stride, stride}));
  const ValueId x = layer.add(ops::Resize::repeating(), {layer.previous(), kAbsent, scales});
  return layer.scaled(x, section.number("scale", 1));
}

// YOLOv2's reorg moves blocks into channels, but takes the memory for a map of another shape.
ValueId build_reorg(LayerBuilder& layer) {
  const ops::SpaceToDepth blocks = reorg_blocks(layer);
  const ValueId x = layer.previous();
  const Shape in = layer.shape(x);
  const int64_t s = blocks.blocksize;
  if (in[1] % (s * s) != 0 || in[2] % s != 0 || in[3] % s != 0) {
    layer.section.reject("stride",
                         "[reorg] needs sides that {} divides and channels that {} divides, but "
                         "its input is {}x{} with {}. Is the input size a multiple of 32?",
                         s, s * s, in[3], in[2], in[1]);
  }
  const ValueId moved =
      layer.add(blocks, {layer.reshaped(x, in[1] / (s * s), in[2] * s, in[3] * s)});
  return layer.reshaped(moved, in[1] * s * s, in[2] / s, in[3] / s);
}

ValueId build_reorg3d(LayerBuilder& layer) {
  return layer.add(reorg_blocks(layer), {layer.previous()});
}

ValueId build_scale_channels(LayerBuilder& layer) {
  const bool by_cell = layer.section.flag("scale_wh");
  return gated(layer, [by_cell](const Shape& x) {
    return by_cell ? Shape{1, 1, x[2], x[3]} : Shape{1, x[1], 1, 1};
  });
}

ValueId build_sam(LayerBuilder& layer) {
  return gated(layer, [](const Shape& x) { return x; });
}

ValueId build_crop(LayerBuilder& layer) {
  ValueId x = layer.previous();
  for (const int axis : {2, 3}) {
    const auto extent = static_cast<int>(layer.shape(x)[axis]);
    const int kept = layer.section.integer(axis == 2 ? "crop_height" : "crop_width", 1, 1, extent);
    x = layer.part(x, axis, (extent - kept) / 2, (extent - kept) / 2 + kept);
  }
  return layer.section.flag("noadjust") ? x : layer.scaled(x, 2, -1);
}

ValueId build_identity(LayerBuilder& layer) {
  return layer.previous();
}

}  // namespace oncelook::darknet
