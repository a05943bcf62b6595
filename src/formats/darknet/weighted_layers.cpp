// The layers that take arrays from the weights file, in the order in which it holds them.

#include "formats/darknet/layer_builder.h"
#include "ops/batch_norm.h"
#include "ops/conv.h"
#include "ops/reorder.h"

namespace oncelook::darknet {
namespace {

void refuse_unread_weights(const Section& section) {
  section.refuse({"dontload", "dontloadscales", "numload"});
}

// For a matrix that the file holds with its filters innermost.
StoredArray stored_transposed_if(bool transposed) {
  if (!transposed) return {};
  return {.convert = [](const Tensor& stored) {
    const Tensor matrix = stored.reshaped({stored.size() / stored.dim(0), stored.dim(0)});
    return ops::Transpose().evaluate({matrix})[0].reshaped(stored.shape());
  }};
}

// Gives scale, mean and variance.
ValueIds stored_statistics(LayerBuilder& layer, int64_t channels) {
  return {layer.stored("scales", {channels}),
          layer.stored("mean", {channels}, {.role = StoredArray::Role::mean}),
          layer.stored("variance", {channels}, {.role = StoredArray::Role::variance})};
}

ValueId normalised(LayerBuilder& layer, ValueId x, ValueId bias, const ValueIds& statistics) {
  layer.note("bn");
  return layer.add(ops::BatchNorm(), {x, statistics[0], bias, statistics[1], statistics[2]});
}

struct ConvArrays {
  ValueId bias = kAbsent;
  /// Empty without batch normalisation.
  ValueIds statistics;
  ValueId weights = kAbsent;
};

ValueId convolved(LayerBuilder& layer, const ops::Conv& conv, ValueId x, const ConvArrays& arrays) {
  if (arrays.statistics.empty()) {
    x = layer.add(conv, {x, arrays.weights, arrays.bias});
  } else {
    x = normalised(layer, layer.add(conv, {x, arrays.weights}), arrays.bias, arrays.statistics);
  }
  return layer.activated(x, "logistic");
}

ConvArrays shared_arrays(LayerBuilder& layer, const Shape& kernel, bool normalise) {
  constexpr std::string_view kKey = "share_index";
  const int owner =
      layer.resolve_layer(kKey, layer.section.integer(kKey, 0, -Section::kMaxInteger));
  ValueIds ids;
  for (const StoredArray& array : layer.state.network.arrays) {
    if (array.layer == owner) ids.push_back(array.constant);
  }
  if (ids.size() != (normalise ? 5U : 2U) || layer.shape(ids.back()) != kernel) {
    layer.section.reject(kKey,
                         "{} needs a convolution with its own {} weights {} batch_normalize, "
                         "and layer {} is not one.",
                         kKey, to_string(kernel), normalise ? "and" : "and no", owner);
  }
  return {ids.front(), {ids.begin() + 1, ids.end() - 1}, ids.back()};
}

ops::WindowAttributes convolution_window(LayerBuilder& layer, int64_t size) {
  const Section& section = layer.section;
  const int stride = section.integer("stride", 1, 1);
  const int64_t down = section.integer("stride_y", stride, 1);
  const int64_t across = section.integer("stride_x", stride, 1);
  const int asked_dilation = section.integer("dilation", 1, 1);
  const int64_t dilation = size == 1 ? 1 : asked_dilation;
  const int asked_padding = section.integer("padding", 0, 0);
  const int64_t padding = section.flag("pad") ? size / 2 : asked_padding;
  layer.note(fmt::format("{0}x{0}", size));
  if (across != 1 || down != 1) layer.row.detail += fmt::format("/{}", across);
  if (across != down) layer.row.detail += fmt::format("x{}", down);
  if (dilation != 1) layer.note(fmt::format("dilation {}", dilation));
  // Dilation widens the border, but leaves Darknet's output size as it is.
  const int64_t before = padding * dilation;
  const int64_t after = 2 * padding + (dilation - 1) * (size - 1) - before;
  return {.strides = {down, across},
          .dilations = {dilation, dilation},
          .pads = {before, before, after, after}};
}

}  // namespace

ValueId build_convolutional(LayerBuilder& layer) {
  const Section& section = layer.section;
  refuse_unread_weights(section);
  section.refuse({"antialiasing", "binary", "xnor", "bin_output", "coordconv", "reverse", "sway",
                  "rotate", "stretch", "stretch_sway"});
  const ValueId x = layer.previous();
  const int64_t channels = layer.shape(x)[1];
  const int filters = section.integer("filters", 1, 1);
  const int size = section.integer("size", 1, 1);
  ops::Conv conv;
  conv.window = convolution_window(layer, size);
  conv.group = section.integer("groups", 1, 1);
  if (channels % conv.group != 0 || filters % conv.group != 0) {
    section.reject("groups", "groups={} must divide both the {} input channels and the {} filters.",
                   conv.group, channels, filters);
  }
  if (conv.group != 1) {
    layer.note(conv.group == channels ? "depthwise" : fmt::format("{} groups", conv.group));
  }

  const Shape kernel{filters, channels / conv.group, size, size};
  const bool across_batches = section.flag("cbn");
  const bool normalise = section.flag("batch_normalize") || across_batches;
  if (section.has("share_index")) {
    return convolved(layer, conv, x, shared_arrays(layer, kernel, normalise));
  }
  ConvArrays arrays{layer.stored("biases", {filters})};
  if (normalise) arrays.statistics = stored_statistics(layer, filters);
  arrays.weights = layer.stored("weights", kernel, stored_transposed_if(section.flag("flipped")));
  return convolved(layer, conv, x, arrays);
}

// A dense layer is a convolution whose window is the whole map.
ValueId build_connected(LayerBuilder& layer) {
  refuse_unread_weights(layer.section);
  const ValueId x = layer.previous();
  Shape kernel = layer.shape(x);
  const int outputs = layer.section.integer("output", 1, 1);
  kernel[0] = outputs;
  ConvArrays arrays{layer.stored("biases", {outputs})};
  arrays.weights =
      layer.stored("weights", kernel, stored_transposed_if(layer.state.layout.transposed_matrices));
  if (layer.section.flag("batch_normalize")) arrays.statistics = stored_statistics(layer, outputs);
  return convolved(layer, {}, x, arrays);
}

ValueId build_local(LayerBuilder& layer) {
  const Section& section = layer.section;
  refuse_unread_weights(section);
  const ValueId x = layer.previous();
  const Shape input = layer.shape(x);
  const int filters = section.integer("filters", 1, 1);
  const int size = section.integer("size", 1, 1);
  const int stride = section.integer("stride", 1, 1);
  // Darknet's output size and its border agree only when the border is half the window.
  const int border = section.integer("pad", 0, 0);
  if (border != 0 && 2 * border + 1 != size) section.reject_unimplemented("pad");
  const auto positions = [&](int64_t extent) {
    return std::max<int64_t>(extent + 2 * border - size, 0) / stride + 1;
  };
  const int64_t rows = positions(input[2]);
  const int64_t columns = positions(input[3]);
  layer.note(fmt::format("{0}x{0}", size));

  ops::LocalConv local;
  local.window = {.strides = {stride, stride}, .pads = Shape(4, border)};
  const ValueId bias = layer.stored("biases", {1, filters, rows, columns});
  const ValueId weights = layer.stored("weights", {rows * columns, filters, input[1], size, size});
  return layer.activated(layer.sum(layer.add(local, {x, weights}), bias), "logistic");
}

ValueId build_batchnorm(LayerBuilder& layer) {
  refuse_unread_weights(layer.section);
  const ValueId x = layer.previous();
  const int64_t channels = layer.shape(x)[1];
  const ValueId bias = layer.state.layout.batchnorm_bias
                           ? layer.stored("biases", {channels})
                           : layer.constant(Tensor::zeros({DType::f32, {channels}}));
  return normalised(layer, x, bias, stored_statistics(layer, channels));
}

}  // namespace oncelook::darknet
