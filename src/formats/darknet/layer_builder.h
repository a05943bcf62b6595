#pragma once

#include "formats/darknet/network.h"
#include "ops/arithmetic.h"

namespace oncelook::darknet {

/// What the layers of a network share while they are built, one after the other.
struct BuildState {
  const Cfg& cfg;
  WeightsLayout layout;
  std::filesystem::path folder;
  Network network;
  /// The output of each layer so far. A head has none.
  ValueIds outputs;
};

/// Adds the nodes of one section to the network, and keeps its row of the layer table.
class LayerBuilder {
 public:
  LayerBuilder(BuildState& build_state, int layer_index);

  BuildState& state;
  const int index;
  const Section& section;
  LayerInfo row;

  Model& model() const { return state.network.model; }
  /// N, C, H, W. A copy, because adding to the graph moves its values.
  Shape shape(ValueId value) const { return model().graph.shape(value); }

  /// The output of the layer before, or the picture.
  ValueId previous() { return output_of(index - 1, {}); }
  /// The outputs of the layers that `key` lists. Numbers below zero count back from this layer.
  ValueIds sources(std::string_view key);
  ValueId source(std::string_view key);
  int resolve_layer(std::string_view key, int reference) const;

  /// The next array of the weights file.
  ValueId stored(std::string_view name, Shape shape, StoredArray array = {});
  ValueId constant(Tensor tensor) const { return model().graph.add_constant(std::move(tensor)); }

  template <typename T>
  ValueId add(T op, const ValueIds& inputs) {
    return add_node(std::make_shared<T>(std::move(op)), inputs);
  }
  ValueId sum(ValueId a, ValueId b);
  ValueId product(ValueId a, ValueId b);
  /// x * factor + offset, with no node for what changes nothing.
  ValueId scaled(ValueId x, float factor, float offset = 0);
  /// The indices from `first` to before `end` along an axis.
  ValueId part(ValueId x, int axis, int64_t first, int64_t end, int64_t step = 1);
  ValueId joined(const ValueIds& parts);
  /// Keeps the batch axis and gives the other three.
  ValueId reshaped(ValueId x, int64_t channels, int64_t height, int64_t width);
  /// Applies the section's activation, and names it in the row.
  ValueId activated(ValueId x, std::string_view fallback);

  /// Adds words to the row's detail.
  void note(std::string_view words);
  /// Throws Error unless the two maps have one height and width.
  void require_same_size(std::string_view key, ValueId a, ValueId b) const;

 private:
  ValueId output_of(int layer, std::string_view key);
  ValueId add_node(std::shared_ptr<const Op> op, ValueIds inputs);
};

/// Each gives the layer's output, or kAbsent for a head.
using LayerFunction = ValueId(LayerBuilder& layer);

// weighted_layers.cpp
LayerFunction build_convolutional, build_connected, build_local, build_batchnorm;
// wiring_layers.cpp
LayerFunction build_maxpool, build_local_avgpool, build_avgpool, build_route, build_shortcut,
    build_upsample, build_reorg, build_reorg3d, build_scale_channels, build_sam, build_crop,
    build_identity;
// head_layers.cpp
LayerFunction build_yolo, build_region, build_detection;

}  // namespace oncelook::darknet
