#include "formats/onnx/own_metadata.h"

#include <fmt/format.h>

#include "base/error.h"
#include "formats/onnx/metadata.h"
#include "heads/decoupled.h"
#include "heads/detection.h"
#include "heads/region.h"
#include "heads/yolo.h"

namespace oncelook::onnx {
namespace {

constexpr float kMaxRecordedCount = 1 << 20;

// Copies fields to the metadata or from it, so that writing and reading share one list.
class Fields {
 public:
  Fields(Metadata& metadata, std::string_view group, bool writing)
      : metadata_(metadata), prefix_(fmt::format("oncelook.{}.", group)), writing_(writing) {}

  std::string& text(std::string_view name) { return metadata_[prefix_ + std::string(name)]; }

  void operator()(std::string_view name, std::vector<float>& values) {
    if (writing_) text(name) = fmt::format("[{}]", fmt::join(values, ", "));
    values = parse_numbers(text(name));
  }
  void operator()(std::string_view name, float& value) {
    if (writing_) text(name) = fmt::format("{}", value);
    const std::vector<float> values = parse_numbers(text(name));
    check(name, values.size() == 1);
    value = values[0];
  }
  void operator()(std::string_view name, int& value) {
    auto number = static_cast<float>(value);
    (*this)(name, number);
    check(name, number >= 0 && number <= kMaxRecordedCount);
    value = static_cast<int>(number);
  }
  void operator()(std::string_view name, bool& value) { choice(name, value, {"False", "True"}); }
  void operator()(std::string_view name, std::vector<Anchor>& anchors) {
    std::vector<float> sides;
    for (const Anchor& anchor : anchors) sides.insert(sides.end(), {anchor.width, anchor.height});
    (*this)(name, sides);
    check(name, !sides.empty() && sides.size() % 2 == 0);
    anchors.clear();
    for (size_t i = 0; i < sides.size(); i += 2) anchors.push_back({sides[i], sides[i + 1]});
  }
  // Three numbers for each group of siblings: its first class, its length and its parent.
  void operator()(std::string_view name, std::optional<WordTree>& tree, int classes) {
    std::vector<float> numbers;
    for (const auto& [first, count, parent] : tree.value_or(WordTree{}).groups) {
      for (const int number : {first, count, parent}) numbers.push_back(static_cast<float>(number));
    }
    (*this)(name, numbers);
    if (numbers.empty()) return;
    const auto limit = static_cast<float>(classes);
    tree.emplace();
    for (std::span rest(numbers); !rest.empty(); rest = rest.subspan(3)) {
      check(name, rest.size() >= 3 && rest[0] >= 0 && rest[1] >= 1 && rest[0] + rest[1] <= limit &&
                      rest[2] >= -1 && rest[2] < limit);
      tree->groups.push_back(
          {static_cast<int>(rest[0]), static_cast<int>(rest[1]), static_cast<int>(rest[2])});
    }
  }
  // `words` are in the order of the enumeration.
  template <typename Choice>
  void choice(std::string_view name, Choice& value, const std::vector<std::string_view>& words) {
    if (writing_) text(name) = words[static_cast<size_t>(value)];
    const auto found = std::ranges::find(words, text(name));
    check(name, found != words.end());
    value = static_cast<Choice>(found - words.begin());
  }

  void check(std::string_view name, bool holds) {
    if (holds) return;
    fail(ErrorCode::bad_model,
         "the metadata has \"{:.60}\" for {}{}, which does not fit. Export it again", text(name),
         prefix_, name);
  }

 private:
  Metadata& metadata_;
  std::string prefix_;
  bool writing_;
};

void copy_recipe(Metadata& metadata, bool writing, InputRecipe& recipe, NmsRule& rule) {
  Fields input(metadata, "input", writing);
  input.choice("resampler", recipe.resampler, {"darknet", "opencv", "pillow_bicubic"});
  input.choice("resize", recipe.resize, {"stretch", "letterbox"});
  input.choice("letterbox", recipe.letterbox,
               {"darknet", "ultralytics", "floor_centred", "floor_top_left"});
  input("fill", recipe.fill);
  input.check("fill", recipe.fill >= 0 && recipe.fill <= 255);
  Fields nms(metadata, "nms", writing);
  nms.choice("measure", rule.measure, {"none", "iou", "diou"});
  nms("beta", rule.beta);
  nms("threshold", rule.threshold);
  nms("multi_label", rule.multi_label);
}

// One head's fields. Its outputs come last, because the others say how many channels they need.
struct HeadFields {
  Fields field;
  const Graph& graph;
  // The grid that all the head's outputs share.
  Shape grid = {};

  void output(std::string_view name, int& index, int64_t channels) {
    field(name, index);
    field.check(name, index < std::ssize(graph.outputs()));
    const Shape& shape = graph.shape(graph.outputs()[index]);
    if (grid.empty()) grid = shape;
    field.check(name, grid.size() == 4 && shape == Shape{1, channels, grid[2], grid[3]});
  }

  void copy(YoloHead& head) {
    field("anchors", head.anchors);
    field("scale_x_y", head.scale_x_y);
    field("new_coords", head.new_coords);
    field("logits", head.logits);
    field("gaussian", head.gaussian);
    output("output", head.output, std::ssize(head.anchors) * head.records().length);
  }
  void copy(RegionHead& head) {
    field("anchors", head.anchors);
    field("softmax", head.softmax);
    field("tree", head.tree, head.classes);
    output("output", head.output, std::ssize(head.anchors) * head.records().length);
  }
  void copy(DetectionHead& head) {
    field("side", head.side);
    field("boxes_per_cell", head.boxes_per_cell);
    field("square_roots", head.square_roots);
    field("softmax", head.softmax);
    output("output", head.output, head.values());
  }
  void copy(DistanceHead& head) {
    field("bins", head.bins);
    output("box_output", head.box_output, 4 * std::max<int64_t>(std::ssize(head.bins), 1));
    output("class_output", head.class_output, head.classes);
  }
  void copy(YoloxHead& head) {
    output("box_output", head.box_output, 4);
    output("objectness_output", head.objectness_output, 1);
    output("class_output", head.class_output, head.classes);
  }
  void copy(SharedClassHead& head) {
    field("anchors", head.anchors);
    output("box_output", head.box_output, 4 * std::ssize(head.anchors));
    output("objectness_output", head.objectness_output, std::ssize(head.anchors));
    output("class_output", head.class_output, head.classes);
  }
};

template <typename Visit>
void for_each_head_kind(const Visit& visit) {
  visit("yolo", YoloHead());
  visit("region", RegionHead());
  visit("detection", DetectionHead());
  visit("distance", DistanceHead());
  visit("yolox", YoloxHead());
  visit("shared_class", SharedClassHead());
}

}  // namespace

bool is_own_export(const Metadata& metadata) {
  return metadata.contains("oncelook.input.resize");
}

void write_recipe(const Model& model, Metadata& metadata) {
  InputRecipe recipe = model.input;
  NmsRule rule = model.nms;
  copy_recipe(metadata, /*writing=*/true, recipe, rule);
}

bool read_recipe(const Metadata& metadata, InputRecipe& recipe, NmsRule& nms) {
  if (!is_own_export(metadata)) return false;
  Metadata copy = metadata;
  copy_recipe(copy, /*writing=*/false, recipe, nms);
  return true;
}

void write_heads(const Model& model, Metadata& metadata) {
  for (size_t index = 0; index < model.heads.size(); ++index) {
    HeadFields fields{{metadata, fmt::format("head{}", index), /*writing=*/true}, model.graph};
    for_each_head_kind([&]<typename Kind>(std::string_view name, Kind head) {
      const auto* found = dynamic_cast<const Kind*>(model.heads[index].get());
      if (found == nullptr) return;
      fields.field.text("kind") = name;
      fields.copy(head = *found);
    });
  }
}

std::vector<std::shared_ptr<const Head>> read_heads(const Metadata& metadata, const Graph& graph,
                                                    int classes) {
  std::vector<std::shared_ptr<const Head>> heads;
  Metadata copy = metadata;
  for (size_t index = 0; copy.contains(fmt::format("oncelook.head{}.kind", index)); ++index) {
    HeadFields fields{{copy, fmt::format("head{}", index), /*writing=*/false}, graph};
    for_each_head_kind([&]<typename Kind>(std::string_view name, Kind head) {
      if (fields.field.text("kind") != name || classes == 0) return;
      head.classes = classes;
      fields.copy(head);
      heads.push_back(std::make_shared<Kind>(std::move(head)));
    });
    fields.field.check("kind", heads.size() > index);
  }
  return heads;
}

}  // namespace oncelook::onnx
