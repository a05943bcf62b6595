// Files that end at their raw maps hold neither anchors nor a decode.
#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "formats/onnx/builder.h"
#include "formats/onnx/owned_heads.h"
#include "graph/extract.h"
#include "heads/decoupled.h"
#include "heads/region.h"
#include "heads/yolo.h"
#include "ops/conv.h"
#include "ops/lanes.h"

namespace oncelook::onnx {
namespace {

struct KnownNetwork {
  std::string_view name;
  // What identifies it. A count of 0 stands for YOLOv5's stem, which all its sizes share.
  int convolutions;
  size_t levels;
  Activation::Kind first_activation;
  OutputLayout layout;
  // The classes that the published anchors belong to, and the anchors in pixels, finest first.
  int classes;
  std::vector<float> anchors;
  std::vector<float> scale_x_y;
};

std::vector<float> cells_to_pixels(std::vector<float> anchors) {
  for (float& side : anchors) side *= 32;
  return anchors;
}

std::vector<KnownNetwork> known_networks() {
  using enum Activation::Kind;
  using enum OutputLayout;
  const auto tiny_voc =
      cells_to_pixels({1.08, 1.19, 3.42, 4.41, 6.63, 11.38, 9.42, 5.11, 16.62, 10.52});
  const auto v2_voc = cells_to_pixels(
      {1.3221, 1.73145, 3.19275, 4.00944, 5.05587, 8.09892, 9.47112, 4.84053, 11.2364, 10.0071});
  const auto v2 = cells_to_pixels(
      {0.57273, 0.677385, 1.87446, 2.06253, 3.33843, 5.47434, 7.88282, 3.52778, 9.77052, 9.16828});
  const std::vector<float> v3{10, 13, 16,  30,  33, 23,  30,  61,  62,
                              45, 59, 119, 116, 90, 156, 198, 373, 326};
  const std::vector<float> v4{12, 16, 19,  36,  40,  28,  36,  75,  76,
                              55, 72, 146, 142, 110, 192, 243, 459, 401};
  const std::vector<float> v4_tiny{23, 27, 37, 58, 81, 82, 81, 82, 135, 169, 344, 319};
  return {
      {"Tiny YOLOv2", 9, 1, leaky, raw_v2, 20, tiny_voc},
      {"Tiny YOLOv2", 9, 1, leaky, raw_v2, 80, v2},
      {"YOLOv2", 23, 1, leaky, raw_v2, 20, v2_voc},
      {"YOLOv2", 23, 1, leaky, raw_v2, 80, v2},
      {"YOLOv3", 75, 3, leaky, raw_v3, 80, v3},
      {"YOLOv3-SPP", 76, 3, leaky, raw_v3, 80, v3},
      {"YOLOv4", 110, 3, mish, raw_v3, 80, v4, {1.2, 1.1, 1.05}},
      {"YOLOv4-tiny", 21, 2, leaky, raw_v3, 80, v4_tiny, {1.05, 1.05}},
      {"YOLOv7-tiny", 58, 3, leaky, raw_v5, 80, v3},
      {"YOLOv7", 92, 3, silu, raw_v5, 80, v4},
      {"YOLOv5", 0, 3, silu, raw_v5, 80, v3},
      {"YOLOv5", 0, 3, hard_swish, raw_v5, 80, v3},
      {"YOLOv5", 0, 3, leaky, raw_v5, 80, v3},
  };
}

std::optional<KnownNetwork> identify(const Graph& graph, const ValueIds& maps) {
  int convolutions = 0;
  bool wide_stem = false;
  std::optional<Activation::Kind> activation;
  for (const Node& node : graph.nodes()) {
    if (node.as<ops::Conv>() && convolutions++ == 0)
      wide_stem = graph.shape(node.inputs[1])[2] == 6;
    if (node.as<ops::Activate>() && !activation)
      activation = node.as<ops::Activate>()->activation.kind;
  }
  std::optional<KnownNetwork> found;
  for (KnownNetwork& network : known_networks()) {
    if (network.convolutions != (wide_stem ? 0 : convolutions) || network.levels != maps.size() ||
        network.first_activation != activation) {
      continue;
    }
    const size_t channels = network.anchors.size() / 2 / network.levels * (5 + network.classes);
    if (graph.shape(maps[0])[1] == static_cast<int64_t>(channels)) return network;
    // Trained on other classes, it probably has other anchors too.
    network.anchors.clear();
    found = network;
  }
  return found;
}

// Whether the graph only rearranges the raw maps and squashes some of their values.
bool leaves_maps_undecoded(const Graph& graph, const ValueIds& maps) {
  const Graph tail = extract(graph, maps, graph.outputs());
  const auto is_plain = [&](const Node& node) {
    const auto* activate = node.as<ops::Activate>();
    return Tracer::only_moves(tail, node) || node.as<ops::Softmax>() ||
           (activate && activate->activation.kind == Activation::Kind::sigmoid);
  };
  const auto values = [&](const ValueIds& ids) {
    int64_t count = 0;
    for (const ValueId id : ids) count += graph.value(id).tensor.size();
    return count;
  };
  const auto is_grid = [&](ValueId id) {
    return graph.producer(id) && graph.shape(id).size() == 4;
  };
  return std::ranges::all_of(tail.nodes(), is_plain) && std::ranges::all_of(maps, is_grid) &&
         values(maps) == values(graph.outputs());
}

std::vector<Anchor> anchors_of_level(const std::vector<float>& sides, size_t level, size_t levels) {
  if (sides.size() % (2 * levels) != 0) {
    fail(
        ErrorCode::bad_argument,
        "--anchors needs a width and a height for each anchor, and as many anchors for each of the "
        "{} levels, but has {} numbers",
        levels, sides.size());
  }
  std::vector<Anchor> anchors;
  const size_t count = sides.size() / levels;
  for (size_t i = level * count; i < (level + 1) * count; i += 2)
    anchors.push_back({sides[i], sides[i + 1]});
  return anchors;
}

[[noreturn]] void ask_for_anchors(std::string_view network) {
  fail(ErrorCode::bad_argument,
       "this {} leaves its decode to the caller, and its anchors are not in the file. Give those "
       "that it was trained with as --anchors W,H,W,H..., in input pixels, smallest first",
       network);
}

std::string published_anchors_note(std::string_view network) {
  return fmt::format(
      "The file holds no anchors. Its structure is {}'s, so the published anchors are assumed. If "
      "it "
      "was trained with others, give them with --anchors.",
      network);
}

// Yolo-FastestV2 has a box, an objectness and a class map for each level.
std::optional<OwnedHeads> recognise_shared_classes(Probe& probe, const ValueIds& maps,
                                                   const ModelOptions& options) {
  const Graph& graph = probe.graph();
  const ValueId first = graph.outputs()[0];
  const int64_t fields = graph.shape(first).empty() ? 0 : graph.shape(first).back();
  if (maps.size() % 3 != 0 || fields < 16) return std::nullopt;
  OwnedHeads owned{.classes = static_cast<int>(fields - 15), .family = Family::fastest_v2};
  // The maps of a level can have equal channel counts, so the fields say which is which.
  std::vector<std::array<ValueId, 3>> levels;
  for (const ValueId output : graph.outputs()) {
    for (int64_t at = 0; at + fields <= graph.value(output).tensor.size();) {
      const std::vector<Element> box = probe.reads({output, at});
      const std::vector<Element> objectness = probe.reads({output, at + 12});
      const std::vector<Element> scores = probe.reads({output, at + 15});
      if (box.size() != 1 || objectness.size() != 1 || std::ssize(scores) != owned.classes)
        return std::nullopt;
      const Shape& grid = graph.shape(box[0].value);
      const auto has = [&](Element raw, int64_t channels) {
        return graph.shape(raw.value) == Shape{1, channels, grid[2], grid[3]};
      };
      if (!has(box[0], 12) || !has(objectness[0], 3) || !has(scores[0], owned.classes))
        return std::nullopt;
      levels.push_back({box[0].value, objectness[0].value, scores[0].value});
      at += grid[2] * grid[3] * fields;
    }
  }
  std::ranges::stable_sort(levels, std::greater{},
                           [&](const auto& level) { return graph.shape(level[0])[2]; });
  std::vector<float> sides = options.anchors;
  if (sides.empty()) {
    if (owned.classes != 80 || levels.size() != 2) ask_for_anchors("Yolo-FastestV2");
    sides = {12.64,  19.39, 37.88,  51.48,  55.71,  138.31,
             126.91, 78.23, 131.57, 214.55, 279.92, 258.87};
    owned.assumptions.push_back(published_anchors_note("Yolo-FastestV2"));
  }
  if (sides.size() != 6 * levels.size()) {
    fail(ErrorCode::bad_argument, "--anchors needs {} numbers, not {}", 6 * levels.size(),
         sides.size());
  }
  for (const auto& level : levels) {
    const auto head = std::make_shared<SharedClassHead>();
    head->box_output = static_cast<int>(owned.outputs.size());
    head->objectness_output = head->box_output + 1;
    head->class_output = head->box_output + 2;
    head->classes = owned.classes;
    head->anchors = anchors_of_level(sides, owned.heads.size(), levels.size());
    owned.heads.push_back(head);
    for (const ValueId map : level)
      owned.outputs.push_back(RawOutput::run(map, 0, graph.shape(map)[1]));
  }
  return owned;
}

std::shared_ptr<const Head> anchored_head(OutputLayout layout, YoloHead head, const Shape& input,
                                          const Shape& grid) {
  if (layout != OutputLayout::raw_v2) {
    head.new_coords = layout == OutputLayout::raw_v5;
    if (head.new_coords) head.scale_x_y = 2;
    return std::make_shared<YoloHead>(std::move(head));
  }
  const auto region = std::make_shared<RegionHead>();
  region->output = head.output;
  region->classes = head.classes;
  for (const Anchor& anchor : head.anchors) {
    region->anchors.push_back(
        {anchor.width * static_cast<float>(grid[3]) / static_cast<float>(input[3]),
         anchor.height * static_cast<float>(grid[2]) / static_cast<float>(input[2])});
  }
  return region;
}

}  // namespace

std::optional<OwnedHeads> recognise_undecoded(Probe& probe, const ValueIds& raw_maps,
                                              const ModelOptions& options) {
  const Graph& graph = probe.graph();
  if (!leaves_maps_undecoded(graph, raw_maps)) return std::nullopt;
  if (auto shared = recognise_shared_classes(probe, raw_maps, options)) return shared;
  ValueIds maps = raw_maps;
  std::ranges::stable_sort(maps, std::greater{}, [&](ValueId id) { return graph.shape(id)[2]; });
  const int64_t channels = graph.shape(maps[0])[1];
  const Shape& first = graph.shape(graph.outputs()[0]);
  if (!std::ranges::all_of(maps, [&](ValueId id) { return graph.shape(id)[1] == channels; }) ||
      (first.size() < 4 && !options.layout)) {
    return std::nullopt;
  }

  // PyTorch's YOLOv5 and v7 put the anchors before the cells, and TensorFlow's v3 and v4 after
  // them.
  const bool split = first.size() == 5 && first[4] > 5 && channels % first[4] == 0;
  const bool anchors_last =
      split && first[3] * first[4] == channels && first[1] * first[4] != channels;
  const std::optional<KnownNetwork> network = identify(graph, maps);
  std::optional<OutputLayout> layout = options.layout;
  if (!layout && network) layout = network->layout;
  if (!layout && split) layout = anchors_last ? OutputLayout::raw_v3 : OutputLayout::raw_v5;
  if (!layout) {
    fail(ErrorCode::bad_argument,
         "its output is an undecoded map of {}, which several YOLOs share. Say which with --layout "
         "raw-v2, raw-v3 or raw-v5, and give its --anchors",
         to_string(first));
  }

  OwnedHeads owned{.family = anchors_last ? Family::tensorflow_v4 : Family::darknet};
  if (layout == OutputLayout::raw_v5) owned.family = Family::yolov5;
  std::vector<float> sides = options.anchors;
  if (sides.empty()) {
    if (!network || network->anchors.empty()) ask_for_anchors(network ? network->name : "network");
    sides = network->anchors;
    owned.assumptions.push_back(published_anchors_note(network->name));
  }
  for (const ValueId map : maps) {
    YoloHead head;
    head.output = static_cast<int>(owned.outputs.size());
    head.anchors = anchors_of_level(sides, head.output, maps.size());
    const int64_t record = channels / std::ssize(head.anchors);
    if (record * std::ssize(head.anchors) != channels || record < 6 ||
        (split && record != first[4])) {
      fail(ErrorCode::bad_argument,
           "{} anchors a level do not fit its output of {}, which needs (classes + 5) values for "
           "each",
           head.anchors.size(), to_string(first));
    }
    head.classes = owned.classes = static_cast<int>(record - 5);
    if (network && !network->scale_x_y.empty()) head.scale_x_y = network->scale_x_y[head.output];
    owned.heads.push_back(
        anchored_head(*layout, head, graph.shape(graph.inputs()[0]), graph.shape(map)));
    owned.outputs.push_back(RawOutput::run(map, 0, channels));
  }
  return owned;
}

}  // namespace oncelook::onnx
