#include <array>
#include <map>
#include <numeric>
#include <unordered_set>

#include "formats/onnx/canonical.h"
#include "formats/onnx/tracer.h"
#include "graph/rewriter.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/indexed.h"
#include "ops/lanes.h"
#include "ops/matmul.h"
#include "ops/reorder.h"
#include "ops/select.h"

namespace oncelook::onnx {
namespace {

// Keeps the cost of tracing in step with the size of the file.
constexpr int kMaxTracedSteps = 64;
constexpr int64_t kMaxTracedChannels = 1 << 15;

// Whether a node that only moves elements moves whole channels of maps.
bool moves_channels(const Graph& graph, const Node& node) {
  const Shape& from = graph.shape(node.inputs[0]);
  if (from.size() != 4 || graph.shape(node.outputs[0]).size() != 4) return false;
  if (const auto* concat = node.as<ops::Concat>()) return resolve_axis(concat->axis, 4) == 1;
  if (const auto* gather = node.as<ops::Gather>()) return resolve_axis(gather->axis, 4) == 1;
  if (node.as<ops::Slice>() == nullptr) return false;
  const std::vector<ops::Slice::Range> kept = ops::Slice::ranges(graph.operands(node));
  return kept[1].step == 1 && std::ranges::all_of(Shape{0, 2, 3}, [&](int64_t axis) {
           return kept[axis].step == 1 && kept[axis].count == from[axis];
         });
}

// Where in a map an element comes from.
struct MapElement {
  ValueId map = kAbsent;
  int64_t batch = 0;
  int64_t channel = 0;
  int64_t y = 0;
  int64_t x = 0;
  // What it has been multiplied by since.
  float factor = 1;

  bool operator==(const MapElement&) const = default;
};

// An operand of attention: channels of one map, as [batch and area, head, ...].
struct AttentionOperand {
  ValueId map = kAbsent;
  Shape channels;
  float factor = 1;
};

// A value is "loose" if it only rearranges maps, but is not one. Where a map is needed again, its
// elements are traced back through the loose values.
class MapRestorer {
 public:
  explicit MapRestorer(const Graph& source)
      : source_(source),
        rewriter_(source),
        graph_(rewriter_.target()),
        b_(graph_),
        tracer_(graph_) {}

  Graph run() {
    for (const Node& old : source_.nodes()) {
      b_.set_name(old.name);
      const Node node{old.name, old.op, rewriter_.map(old.inputs)};
      ValueId result = node.as<ops::MatMul>() ? as_attention(node) : as_wider_conv(node);
      if (result == kAbsent) result = as_map(note(b_.apply(node.op, node.inputs)[0]));
      rewriter_.replace(old.outputs[0], result);
    }
    return rewriter_.finish();
  }

 private:
  // The operand and the factor of a product with one number.
  std::optional<std::pair<ValueId, float>> scaled(ValueId id) const {
    using Kind = ops::Arithmetic::Kind;
    const Node* product = made_by<ops::Arithmetic>(graph_, id, Kind::multiply);
    const Node* node = product ? product : made_by<ops::Arithmetic>(graph_, id, Kind::divide);
    for (int side = 0; node != nullptr && side < (product ? 2 : 1); ++side) {
      const std::optional<float> number = uniform_value(graph_, node->inputs[1 - side]);
      if (number && graph_.shape(node->inputs[side]) == graph_.shape(id)) {
        return std::pair{node->inputs[side], product ? *number : 1 / *number};
      }
    }
    return std::nullopt;
  }

  ValueId note(ValueId id) {
    const Node* node = graph_.producer(id);
    if (node == nullptr || graph_.value(id).tensor.size() == 0) return id;
    const bool reads_loose =
        std::ranges::any_of(node->inputs, [this](ValueId input) { return loose_.contains(input); });
    const bool moves = Tracer::only_moves(graph_, *node) && !node->as<ops::ScatterNd>();
    if (moves ? reads_loose || !moves_channels(graph_, *node) : reads_loose && scaled(id)) {
      loose_.insert(id);
    }
    return id;
  }

  // `at` is a position in the value `id`, of 4 axes. The map is kAbsent if there is none.
  MapElement trace(ValueId id, const std::array<int64_t, 4>& at) {
    const Shape& shape = graph_.shape(id);
    Element element{id, ((at[0] * shape[1] + at[1]) * shape[2] + at[2]) * shape[3] + at[3]};
    float factor = 1;
    for (int step = 0; loose_.contains(element.value); ++step) {
      if (step == kMaxTracedSteps) return {};
      if (const auto product = scaled(element.value)) {
        element.value = product->first;
        factor *= product->second;
      } else {
        element = tracer_.moved_from(element);
      }
    }
    const Shape& map = graph_.shape(element.value);
    if (map.size() != 4 || b_.is_constant(element.value)) return {};
    const int64_t plane = element.index / (map[2] * map[3]);
    return {element.value,          plane / map[1], plane % map[1], element.index / map[3] % map[2],
            element.index % map[3], factor};
  }

  ValueId picked(ValueId map, const Shape& channels) {
    const auto [found, is_new] = picked_.try_emplace({map, channels});
    if (is_new) found->second = pick_channels(b_, map, channels);
    return found->second;
  }

  // `id` as channels of maps, or as the phases of one map's blocks, if it is either.
  ValueId as_map(ValueId id) {
    const Shape shape = b_.shape(id);
    if (!loose_.contains(id) || shape.size() != 4 || shape[1] > kMaxTracedChannels) return id;
    const MapElement first = trace(id, {0, 0, 0, 0});
    if (first.map == kAbsent) return id;
    const Shape from = b_.shape(first.map);
    const int64_t block = from[2] / shape[2];
    const auto covers = [&](const Shape& map) {
      return map[0] == shape[0] && map[2] == block * shape[2] && map[3] == block * shape[3];
    };
    if (!covers(from) || (block > 1 && shape[1] != from[1] * block * block)) return id;

    // Runs of channels that come from one map, numbered as SpaceToDepth would.
    std::vector<std::pair<ValueId, Shape>> runs;
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      const MapElement origin = trace(id, {0, channel, 0, 0});
      const auto keeps = [&](int64_t batch, int64_t y, int64_t x) {
        return trace(id, {batch, channel, y, x}) == MapElement{origin.map, batch, origin.channel,
                                                               origin.y + y * block,
                                                               origin.x + x * block};
      };
      if (origin.map == kAbsent || !covers(graph_.shape(origin.map)) || !keeps(0, 0, 0) ||
          !keeps(shape[0] - 1, shape[2] - 1, shape[3] - 1) ||
          (block > 1 && origin.map != first.map)) {
        return id;
      }
      if (runs.empty() || runs.back().first != origin.map) {
        runs.push_back({origin.map, {}});
        for (int64_t i = 0; i < std::max(shape[2], shape[3]); ++i) {
          if (!keeps(0, i % shape[2], 0) || !keeps(0, 0, i % shape[3])) return id;
        }
      }
      runs.back().second.push_back((origin.y * block + origin.x) * from[1] + origin.channel);
    }
    ops::SpaceToDepth to_depth;
    to_depth.blocksize = block;
    if (block > 1) runs[0].first = b_.apply(to_depth, {first.map});
    ValueIds parts;
    for (const auto& [map, channels] : runs) parts.push_back(picked(map, channels));
    return b_.concat(parts, 1);
  }

  // A convolution of the phases of blocks is one with a wider kernel and stride on the map itself.
  ValueId as_wider_conv(const Node& node) {
    const auto* conv = node.as<ops::Conv>();
    if (conv == nullptr || conv->group != 1 || !b_.is_constant(node.inputs[1])) return kAbsent;
    const Node* gather = made_by<ops::Gather>(graph_, node.inputs[0]);
    const Node* to_depth =
        made_by<ops::SpaceToDepth>(graph_, gather ? gather->inputs[0] : node.inputs[0]);
    if (to_depth == nullptr || conv->window.dilations != Shape{1, 1} ||
        (gather && !(Tracer::only_moves(graph_, *gather) && moves_channels(graph_, *gather)))) {
      return kAbsent;
    }
    const ValueId map = to_depth->inputs[0];
    const int64_t block = to_depth->as<ops::SpaceToDepth>()->blocksize;
    const int64_t channels = b_.shape(map)[1];
    // Which input channel of the convolution each phase of each channel is.
    Shape places(channels * block * block);
    std::iota(places.begin(), places.end(), 0);
    if (gather != nullptr) {
      const Shape order = Operands(graph_.operands(*gather)).known_ints(1);
      if (!std::ranges::is_permutation(order, places)) return kAbsent;
      for (int64_t i = 0; i < std::ssize(order); ++i) places[order[i]] = i;
    }
    const auto [y, x] = conv->resolved_window(graph_.operands(node));
    const ValueId phases = b_.reshape(b_.gather(node.inputs[1], 1, places),
                                      {-1, block, block, channels, y.size, x.size});
    const ValueId weights = b_.reshape(b_.transpose(phases, {0, 3, 4, 1, 5, 2}),
                                       {-1, channels, y.size * block, x.size * block});
    ops::Conv wider;
    wider.window.strides = {y.stride * block, x.stride * block};
    wider.window.pads = {y.pad_before * block, x.pad_before * block, y.pad_after * block,
                         x.pad_after * block};
    return b_.apply(wider, {map, weights, node.input(2)});
  }

  // The last two axes of `id` are cells and depth, or depth and cells.
  AttentionOperand attention_operand(ValueId id, bool cells_last) {
    const Shape shape = b_.shape(id);
    if (shape.size() != 4 || !loose_.contains(id)) return {};
    const int64_t run = shape[cells_last ? 3 : 2];
    const int64_t depth = shape[cells_last ? 2 : 3];
    const auto origin = [&](int64_t area, int64_t channel, int64_t cell) {
      return cells_last ? trace(id, {area, channel / depth, channel % depth, cell})
                        : trace(id, {area, channel / depth, cell, channel % depth});
    };
    const MapElement first = origin(0, 0, 0);
    if (first.map == kAbsent || shape[1] * depth > kMaxTracedChannels) return {};
    const Shape map = b_.shape(first.map);
    const int64_t cells = map[2] * map[3];
    if (shape[0] * run != map[0] * cells || cells % run != 0) return {};
    const auto keeps = [&](int64_t channel, int64_t source, int64_t position) {
      return origin(position / run, channel, position % run) ==
             MapElement{first.map,         position / cells, source, position % cells / map[3],
                        position % map[3], first.factor};
    };
    AttentionOperand operand{first.map, {}, first.factor};
    for (int64_t channel = 0; channel < shape[1] * depth; ++channel) {
      operand.channels.push_back(origin(0, channel, 0).channel);
      if (!keeps(channel, operand.channels.back(), map[0] * cells - 1)) return {};
    }
    for (int64_t position = 0; position < cells; ++position) {
      if (!keeps(0, first.channel, position)) return {};
    }
    return operand;
  }

  // softmax(q k) v, or the same product transposed.
  ValueId as_attention(const Node& node) {
    const Node* flip = made_by<ops::Transpose>(graph_, node.inputs[1]);
    const bool flipped = flip && flip->as<ops::Transpose>()->perm == Shape{0, 1, 3, 2} &&
                         made_by<ops::Softmax>(graph_, flip->inputs[0]);
    const Node* softmax = made_by<ops::Softmax>(graph_, flipped ? flip->inputs[0] : node.inputs[0]);
    if (!softmax || b_.rank(softmax->inputs[0]) != 4 ||
        resolve_axis(softmax->as<ops::Softmax>()->axis, 4) != 3) {
      return kAbsent;
    }
    const auto [logits, scale] =
        scaled(softmax->inputs[0]).value_or(std::pair{softmax->inputs[0], 1.0F});
    const Node* product = made_by<ops::MatMul>(graph_, logits);
    if (product == nullptr) return kAbsent;
    const ValueIds given{product->inputs[0], product->inputs[1], node.inputs[flipped ? 0 : 1]};
    const std::array operands{attention_operand(given[0], false), attention_operand(given[1], true),
                              attention_operand(given[2], flipped)};
    const Shape weights = b_.shape(logits);
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].map == kAbsent || operands[2].factor != 1) return kAbsent;
      const Shape map = b_.shape(operands[i].map);
      const Shape first = b_.shape(operands[0].map);
      if (b_.shape(given[i])[0] != weights[0] || b_.shape(given[i])[1] != weights[1] ||
          map != Shape{first[0], map[1], first[2], first[3]}) {
        return kAbsent;
      }
    }
    const int64_t batch = b_.shape(operands[0].map)[0];
    ops::MapAttention attention;
    attention.heads = weights[1];
    attention.areas = weights[0] / batch;
    attention.scale = scale * operands[0].factor * operands[1].factor;
    ValueIds maps;
    for (const AttentionOperand& operand : operands)
      maps.push_back(picked(operand.map, operand.channels));
    b_.set_name(node.name);
    // Back to the product's own shape, which the nodes that follow will make a map of again.
    const ValueId split = note(b_.reshape(
        b_.apply(attention, maps), {batch, attention.heads, -1, attention.areas, weights[2]}));
    const ValueId moved =
        note(b_.transpose(split, flipped ? Shape{0, 3, 1, 2, 4} : Shape{0, 3, 1, 4, 2}));
    const Shape shape = b_.shape(moved);
    return note(b_.reshape(moved, {weights[0], shape[2], shape[3], shape[4]}));
  }

  const Graph& source_;
  Rewriter rewriter_;
  Graph& graph_;
  Builder b_;
  Tracer tracer_;
  std::unordered_set<ValueId> loose_;
  std::map<std::pair<ValueId, Shape>, ValueId> picked_;
};

}  // namespace

Graph restore_maps(const Graph& graph) {
  return MapRestorer(graph).run();
}

ValueId pick_channels(Builder& b, ValueId map, const Shape& channels) {
  const Node* found = made_by<ops::Conv>(b.graph(), map);
  Shape all(b.shape(map)[1]);
  std::iota(all.begin(), all.end(), 0);
  if (channels == all || found == nullptr || found->as<ops::Conv>()->group != 1) {
    return b.gather(map, 1, channels);
  }
  Node conv = *found;
  b.set_name(conv.name + ":" + std::to_string(channels[0]));
  for (ValueId& operand : std::span(conv.inputs).subspan(1)) {
    if (operand != kAbsent) operand = b.gather(operand, 0, channels);
  }
  return b.apply(conv.op, conv.inputs)[0];
}

bool suits_any_size(const Graph& graph, const Node& node) {
  return graph.shape(node.outputs[0]).size() == 4 &&
         (!Tracer::only_moves(graph, node) || moves_channels(graph, node));
}

}  // namespace oncelook::onnx
