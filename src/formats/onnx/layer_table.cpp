#include "formats/onnx/layer_table.h"

#include <fmt/core.h>

#include "base/text.h"
#include "ops/activate.h"
#include "ops/batch_norm.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace oncelook::onnx {
namespace {

std::string window_detail(const Graph& graph, const Node& node) {
  const auto* conv = node.as<ops::Conv>();
  const auto* pool = node.as<ops::Pool>();
  if (conv == nullptr && pool == nullptr) return {};
  const Window window = conv != nullptr ? conv->resolved_window(graph.operands(node))
                                        : pool->resolved_window(graph.shape(node.inputs[0]));
  std::string text = fmt::format("{}x{}/{}", window.x.size, window.y.size, window.x.stride);
  if (conv != nullptr && conv->group > 1) text += fmt::format(", {} groups", conv->group);
  return text;
}

std::string follower_detail(const Node& node) {
  const auto* activate = node.as<ops::Activate>();
  if (activate == nullptr) return "bn";
  if (activate->activation.kind == Activation::Kind::silu) return "silu";
  if (activate->activation.kind != Activation::Kind::leaky) return to_lower(activate->name());
  return activate->activation.alpha == 0 ? "relu" : "leaky";
}

}  // namespace

void fill_layer_table(Model& model) {
  const Graph& graph = model.graph;
  const std::vector<std::vector<int>> readers = graph.consumers();
  std::vector<int> row_of(graph.values().size(), -1);
  for (const Node& node : graph.nodes()) {
    int row = row_of[node.inputs[0]];
    const bool follows = node.as<ops::Activate>() || node.as<ops::BatchNorm>();
    if (follows && row >= 0 && model.layers[row].kind == "Conv" &&
        readers[node.inputs[0]].size() == 1) {
      model.layers[row].detail += " " + follower_detail(node);
    } else {
      const Shape& shape = graph.shape(node.outputs[0]);
      LayerInfo layer{node.name, std::string(node.op->name()), window_detail(graph, node)};
      layer.output_shape.assign(shape.begin() + (shape.empty() ? 0 : 1), shape.end());
      layer.flops = graph.flops(node);
      for (const ValueId id : node.inputs) {
        if (id != kAbsent && !graph.value(id).is_constant()) layer.inputs.push_back(row_of[id]);
      }
      row = static_cast<int>(model.layers.size());
      model.layers.push_back(std::move(layer));
    }
    row_of[node.outputs[0]] = row;
    if (!node.as<ops::Conv>() && !node.as<ops::BatchNorm>()) continue;
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      const int64_t count =
          node.inputs[i] == kAbsent ? 0 : graph.value(node.inputs[i]).tensor.size();
      model.layers[row].parameters += count;
      // A batch normalisation's mean and variance come after its scale and bias.
      if (i < 3) model.trainable_parameters += count;
    }
  }
}

}  // namespace oncelook::onnx
