// The sections that end a branch of the network and say how to read boxes from it.

#include <numeric>

#include "formats/darknet/layer_builder.h"
#include "formats/darknet/word_tree.h"
#include "heads/detection.h"
#include "heads/region.h"
#include "heads/yolo.h"

namespace oncelook::darknet {
namespace {

const Section& section_before(const LayerBuilder& layer) {
  return layer.index > 0 ? layer.state.cfg.layers[layer.index - 1] : layer.section;
}

int class_count(LayerBuilder& layer, int fallback) {
  const int classes = layer.section.integer("classes", fallback, 1);
  int& known = layer.state.network.classes;
  if (known != 0 && known != classes) {
    layer.section.reject("classes",
                         "every head needs the same classes, but this one has {} and the one "
                         "before it {}.",
                         classes, known);
  }
  layer.note(fmt::format("{} classes", classes));
  return known = classes;
}

// Points at the line that sets the size of the layer before, since that is the one to change.
void require_values(const LayerBuilder& layer, int64_t found, int64_t needed,
                    const std::string& formula) {
  if (found == needed) return;
  const Section& before = section_before(layer);
  const char* key = before.kind() == "connected" ? "output" : "filters";
  before.reject(key,
                "[{}] at {} needs {} = {} {} in the layer before it, but there are {}. "
                "Set {}={}, or correct its classes.",
                layer.section.kind(), layer.section.where(), formula, needed,
                before.kind() == "connected" ? "outputs" : key, found, key, needed);
}

std::vector<Anchor> listed_anchors(const Section& section) {
  const int count = section.integer("num", 1, 1);
  const std::vector<float> sizes = section.numbers("anchors");
  if (std::ssize(sizes) < 2 * count) {
    section.reject("anchors", "num={} needs {} numbers in anchors, but there are {}.", count,
                   2 * count, sizes.size());
  }
  std::vector<Anchor> anchors;
  for (int i = 0; i < count; ++i) {
    anchors.push_back({sizes[2 * i], sizes[2 * i + 1]});
    if (anchors[i].width < 0 || anchors[i].height < 0) {
      section.reject("anchors", "anchor {} has a size below zero.", i);
    }
  }
  return anchors;
}

std::vector<Anchor> masked_anchors(const Section& section) {
  std::vector<Anchor> all = listed_anchors(section);
  if (!section.has("mask")) return all;
  std::vector<Anchor> anchors;
  for (const int index : section.integers("mask")) {
    if (index < 0 || index >= std::ssize(all)) {
      section.reject("mask", "with num={}, mask takes numbers from 0 to {}, but has {}.",
                     all.size(), all.size() - 1, index);
    }
    anchors.push_back(all[index]);
  }
  return anchors;
}

// Darknet takes this from the last head.
NmsRule nms_rule(const Section& section) {
  const std::string kind = section.text("nms_kind", "default");
  if (kind == "default") return {};
  if (kind == "greedynms") return {.measure = NmsRule::Measure::diou};
  if (kind != "diounms") section.reject_unimplemented("nms_kind");
  return {.measure = NmsRule::Measure::diou, .beta = section.number("beta_nms", 0.6F)};
}

void require_four_coordinates(const Section& section) {
  if (section.number("coords", 4) != 4) section.reject_unimplemented("coords");
}

// Darknet starts from the working directory. A model that was moved has its tree beside it.
std::filesystem::path find_tree(const LayerBuilder& layer) {
  const std::filesystem::path named = layer.section.text("tree", "");
  const std::filesystem::path& folder = layer.state.folder;
  for (const std::filesystem::path& path :
       {named, folder / named, folder / ".." / named, folder / named.filename()}) {
    std::error_code absent;
    if (std::filesystem::is_regular_file(path, absent)) return path;
  }
  layer.section.reject("tree", "the WordTree {} was not found. Put {} beside the model.",
                       named.string(), named.filename().string());
}

template <typename T>
ValueId add_head(LayerBuilder& layer, T head, ValueId input) {
  Model& model = layer.model();
  head.output = static_cast<int>(model.graph.outputs().size());
  model.graph.add_output(input);
  model.heads.push_back(std::make_shared<T>(std::move(head)));
  model.nms = nms_rule(layer.section);
  return kAbsent;
}

template <typename T>
ValueId add_anchor_head(LayerBuilder& layer, T head, int box_values) {
  const ValueId input = layer.previous();
  const int64_t anchors = std::ssize(head.anchors);
  require_values(layer, layer.shape(input)[1], (head.classes + box_values) * anchors,
                 fmt::format("({} + {}) × {}", head.classes, box_values, anchors));
  layer.note(fmt::format("{} anchors", anchors));
  return add_head(layer, std::move(head), input);
}

void assume_once(const LayerBuilder& layer, std::string_view key, std::string_view sentence) {
  if (!layer.model().heads.empty()) return;
  layer.model().assumptions.push_back(fmt::format("{}: {}", layer.section.where(key), sentence));
}

}  // namespace

ValueId build_yolo(LayerBuilder& layer) {
  const Section& section = layer.section;
  YoloHead head;
  head.gaussian = section.kind() == "Gaussian_yolo";
  head.classes = class_count(layer, 20);
  head.anchors = masked_anchors(section);
  head.scale_x_y = section.number("scale_x_y", 1);
  if (head.gaussian) {
    if (section.text("yolo_point", "center") != "center")
      section.reject_unimplemented("yolo_point");
  } else if (section.flag("new_coords")) {
    head.new_coords = true;
    const Section& before = section_before(layer);
    head.logits =
        before.kind() == "convolutional" && before.text("activation", "logistic") == "linear";
    if (head.logits) {
      assume_once(layer, "new_coords",
                  "new_coords=1 follows a linear convolution, so the head is assumed to apply the "
                  "sigmoid, as Darknet's did until December 2020.");
    }
  }
  const int box_values = head.gaussian ? 9 : 5;
  return add_anchor_head(layer, std::move(head), box_values);
}

ValueId build_region(LayerBuilder& layer) {
  const Section& section = layer.section;
  section.refuse({"background"});
  require_four_coordinates(section);
  // Its other values change only the loss.
  if (section.number("classfix", 0) == -1) section.reject_unimplemented("classfix");
  RegionHead head;
  head.classes = class_count(layer, 20);
  head.anchors = listed_anchors(section);
  head.softmax = section.flag("softmax");
  if (section.has("tree")) {
    layer.state.network.tree_file = find_tree(layer);
    head.tree = read_word_tree(layer.state.network.tree_file, head.classes);
  } else if (!head.softmax) {
    assume_once(layer, "softmax",
                "without softmax=1 the class values are taken as they are, as in AlexeyAB's "
                "Darknet. The original applies a sigmoid.");
  }
  return add_anchor_head(layer, std::move(head), 5);
}

ValueId build_detection(LayerBuilder& layer) {
  const Section& section = layer.section;
  require_four_coordinates(section);
  DetectionHead head;
  head.classes = class_count(layer, 1);
  head.side = section.integer("side", 7, 1, kMaxInputSide);
  head.boxes_per_cell = section.integer("num", 1, 1);
  head.square_roots = section.flag("sqrt");
  head.softmax = section.flag("softmax");
  const ValueId input = layer.previous();
  const int64_t values = head.values();
  require_values(
      layer, element_count(layer.shape(input)), values,
      fmt::format("{0} × {0} × ({1} + 5 × {2})", head.side, head.classes, head.boxes_per_cell));
  add_head(layer, head, layer.reshaped(input, values, 1, 1));
  // The threshold of Darknet's `yolo` command, which is the one that runs v1.
  layer.model().nms.threshold = 0.4F;
  return kAbsent;
}

}  // namespace oncelook::darknet
