#include "formats/onnx/read_onnx.h"

#include "base/class_names.h"
#include "base/error.h"
#include "formats/name_classes.h"
#include "formats/onnx/canonical.h"
#include "formats/onnx/layer_table.h"
#include "formats/onnx/metadata.h"
#include "formats/onnx/opening.h"
#include "formats/onnx/own_metadata.h"
#include "formats/onnx/owned_heads.h"
#include "formats/onnx/written_head.h"
#include "graph/extract.h"
#include "ops/elementwise.h"

namespace oncelook::onnx {
namespace {

constexpr int kMaxInputSide = 1 << 14;

class OnnxReader {
 public:
  OnnxReader(const std::filesystem::path& path, const ModelOptions& options) : options_(options) {
    File file(path);
    metadata_ = file.metadata();
    declared_ = file.input();
    refuse_other_tasks(lookup(metadata_, "task"));
    choose_sizes();
    try {
      imported_ = std::move(file).import(width_, height_);
    } catch (const Error& error) {
      if (!is_size_open() || options_.width == 0 || error.code() != ErrorCode::bad_model) throw;
      fail(error.code(), "{}. Is {}x{} a multiple of the network's largest stride, usually 32?",
           error.what(), width_, height_);
    }
    // One statement each, so that the weights that a pass replaces are freed before the next.
    graph_ = simplify(std::exchange(imported_.graph, {}));
    graph_ = restore_maps(graph_);
    opening_ = read_opening(graph_);
    graph_ = extract(graph_, {opening_.start}, graph_.outputs());
    model_.format = "ONNX";
    model_.names = parse_names(lookup(metadata_, "names"));
  }

  // `known_classes` is the length of a names file, or 0.
  Model read(int known_classes, OnnxEnding ending) {
    classes_ = model_.names.empty() ? known_classes : static_cast<int>(model_.names.size());
    model_.heads = read_heads(metadata_, graph_, classes_);
    if (model_.heads.empty()) {
      find_heads(ending);
    } else {
      model_.graph = graph_;
    }
    if (declared_.takes_picture_size) family_ = Family::keras_v3;
    set_nms();
    set_recipe();
    fit_to_size();
    fill_layer_table(model_);
    model_.parameters = std::max(imported_.stored_values, model_.trainable_parameters);
    for (const char* key : {"author", "license"}) {
      if (metadata_.contains(key)) model_.credits[key] = metadata_[key];
    }
    return std::move(model_);
  }

  int classes() const { return classes_; }

 private:
  static void refuse_other_tasks(std::string_view task) {
    if (task.empty() || task == "detect" || task == "segment" || task == "pose") return;
    const std::string kind = task == "classify" ? "a classifier"
                             : task == "obb"    ? "a model of rotated boxes (OBB)"
                                                : fmt::format("a model for the task \"{}\"", task);
    fail(ErrorCode::unsupported, "a detector of upright boxes is needed, but this is {}", kind);
  }

  bool is_size_open() const { return declared_.width == 0 && declared_.height == 0; }

  // A graph is imported at the size that it declares, because sizes may be baked into its nodes.
  void choose_sizes() {
    std::vector<float> trained = parse_numbers(lookup(metadata_, "imgsz"));
    std::erase_if(trained, [](float side) { return side < 1 || side > kMaxInputSide; });
    if (trained.empty())
      trained = {declared_.takes_picture_size || declared_.channels_last ? 416.0F : 640.0F};
    const auto choose = [](int declared, int asked, float usual) {
      return declared > 0 ? declared : asked > 0 ? asked : static_cast<int>(usual);
    };
    width_ = choose(declared_.width, options_.width, trained.back());
    height_ = choose(declared_.height, options_.height, trained.front());
    if (std::max({options_.width, options_.height}) > kMaxInputSide) {
      fail(ErrorCode::too_large, "an input may be {} pixels a side at most", kMaxInputSide);
    }
  }

  void find_heads(OnnxEnding ending) {
    const ValueIds raw_maps = find_raw_maps(graph_);
    std::optional<OwnedHeads> owned = recognise(raw_maps);
    if (owned) classes_ = owned->classes;
    const Selection& selection = imported_.selection;
    // Our NMS can stand in for the graph's only if that, too, keeps the classes apart. With one
    // class, YOLOv7's also differs in scoring by objectness alone.
    const bool same_nms =
        selection.per_class &&
        !(selection.runnable && owned && owned->classes == 1 && owned->family == Family::yolov5);
    const bool matches = !imported_.ending || (selection.nms ? same_nms : selection.top_k);
    if (owned && (matches || ending == OnnxEnding::drop)) {
      if (imported_.ending && selection.runnable) check_ending();
      adopt(*owned);
      if (!matches)
        model_.assumptions.emplace_back("The graph's own choice among its boxes is left out.");
    } else {
      run_as_written(raw_maps);
    }
    if (owned) family_ = owned->family;
  }

  std::optional<OwnedHeads> recognise(const ValueIds& raw_maps) {
    Probe probe(graph_, raw_maps);
    const bool undecoded = options_.layout >= OutputLayout::raw_v2;
    if (options_.layout && !undecoded) return std::nullopt;
    std::optional<OwnedHeads> owned;
    if (!undecoded) owned = recognise_decode(probe, raw_maps, imported_.ending != nullptr);
    if (!owned && !imported_.ending) {
      if (auto raw = recognise_undecoded(probe, raw_maps, options_)) return raw;
    }
    if (undecoded || !options_.anchors.empty()) {
      fail(ErrorCode::bad_argument,
           "--anchors and the raw layouts are for files that end at undecoded maps, and this does "
           "not");
    }
    return owned;
  }

  // An ending that is never run must still be understood. Zeros, which hold no box, take little
  // time.
  void check_ending() const {
    std::vector<Tensor> handed_over;
    for (const ValueId id : graph_.outputs()) {
      const Tensor& tensor = graph_.value(id).tensor;
      handed_over.push_back(tensor.has_values() ? tensor : Tensor::zeros(tensor.type()));
    }
    imported_.ending->run(handed_over);
  }

  void adopt(OwnedHeads& owned) {
    Builder b(graph_);
    ValueIds outputs;
    for (const auto& [map, channels] : owned.outputs)
      outputs.push_back(pick_channels(b, map, channels));
    model_.graph = extract(graph_, graph_.inputs(), outputs);
    model_.heads = std::move(owned.heads);
    model_.assumptions = std::move(owned.assumptions);
    if (owned.has_extras) {
      model_.assumptions.emplace_back(
          "The model also predicts masks or keypoints. Only its boxes are given.");
    }
    needs_nms_ = !imported_.selection.top_k || imported_.selection.nms;
    // Without its TopK, an end-to-end head still gives one box for each object.
    if (lookup(metadata_, "end2end") == "True" && !imported_.selection.nms) needs_nms_ = false;
  }

  void run_as_written(const ValueIds& raw_maps) {
    owns_heads_ = false;
    if (!imported_.selection.runnable || declared_.batch > 1) {
      fail(ErrorCode::unsupported, "its decode is not a known one, and cannot run as written {}",
           declared_.batch > 1 ? "on one picture. Export it with a batch of 1"
                               : "because of its TensorRT node. Export it without NMS");
    }
    Graph tail = extract(graph_, raw_maps, graph_.outputs());
    const auto turns = [](const Node& node) {
      return node.as<ops::Unary>() && node.as<ops::Unary>()->kind == ops::Unary::Kind::cos;
    };
    if (std::ranges::any_of(tail.nodes(), turns)) refuse_other_tasks("obb");
    std::optional<OutputLayout> layout = options_.layout;
    if (!layout && is_own_export(metadata_)) layout = OutputLayout::xywh_classes;
    const auto head = std::make_shared<WrittenHead>(std::move(tail), imported_, width_, height_,
                                                    classes_, layout);
    if (head->classes() == 0) {
      // Each class has a channel of its own, so the widest map bounds their count.
      int64_t most = 1000;
      for (const ValueId id : raw_maps) most = std::max(most, graph_.shape(id)[1]);
      head->set_classes(static_cast<int>(most));
      model_.names.assign(most, "");
      model_.assumptions.emplace_back(
          "The file does not say what classes it has, so they are numbered. Give their names with "
          "--names.");
    }
    model_.graph = extract(graph_, graph_.inputs(), raw_maps);
    model_.heads = {head};
    classes_ = head->classes();
    const WrittenHead::Reading& reading = head->reading();
    family_ = reading.objectness ? Family::yolov5 : Family::ultralytics;
    // Rows of one class each are final, unless the graph has only found each box's best class.
    needs_nms_ = !reading.class_number ||
                 (imported_.ending && !imported_.selection.nms && !imported_.selection.top_k);
  }

  void set_recipe() {
    InputRecipe& recipe = model_.input;
    recipe = recipe_of(family_);
    recipe.width = width_;
    recipe.height = height_;
    recipe.channels = declared_.channels;
    // What the file's own input takes. A graph that swaps colours does so to reach its family's
    // order.
    bool bgr = recipe.bgr != opening_.swaps_colours;
    float white = recipe.scale == 1 && opening_.factor == 1 ? 255 : 1;
    if (opening_.factor < 0.1F || opening_.wants_levels || declared_.bytes) white = 255;
    if (read_recipe(metadata_, recipe, model_.nms)) {
      bgr = false;
      white = 1;
    }
    recipe.bgr = options_.bgr.value_or(bgr) != opening_.swaps_colours;
    recipe.scale = (options_.white > 0 ? options_.white : white) * opening_.factor / 255;
    recipe.resize = options_.resize.value_or(recipe.resize);
    const bool is_known = metadata_.contains("stride") || family_ == Family::yolox;
    if (!is_known && !options_.bgr && options_.white == 0) {
      model_.assumptions.push_back(fmt::format(
          "The file does not say how to prepare pictures, so it is given {} from 0 to {}, as is "
          "usual for its kind. --colour, --white and --resize change that.",
          bgr ? "BGR" : "RGB", white));
    }
  }

  void set_nms() {
    const Selection& selection = imported_.selection;
    model_.nms = nms_of(family_);
    if (selection.nms && selection.iou > 0.0F) model_.nms.threshold = *selection.iou;
    if (selection.nms && declared_.takes_picture_size) model_.nms.multi_label = true;
    if (!needs_nms_) model_.nms = {.measure = NmsRule::Measure::none};
  }

  void fit_to_size() {
    const Graph& graph = model_.graph;
    const bool any_size = owns_heads_ && std::ranges::all_of(graph.nodes(), [&](const Node& node) {
                            return suits_any_size(graph, node);
                          });
    const int stride = largest_stride(model_);
    // Given a file of open size, Ultralytics pads a picture only as far as the strides need.
    if (any_size && is_size_open() && metadata_.contains("task") &&
        options_.width == options_.height && model_.input.resize == ResizeMode::letterbox &&
        model_.input.letterbox == LetterboxStyle::ultralytics) {
      model_.input.pad_multiple = stride;
    }
    const int width = options_.width > 0 ? options_.width : width_;
    const int height = options_.height > 0 ? options_.height : height_;
    if (width == width_ && height == height_ && declared_.batch <= 1) return;
    if (!any_size) {
      fail(ErrorCode::unsupported,
           "its graph has the input {}x{} and a batch of {} baked into nodes that run as written. "
           "Export it again at {}x{}, with a batch of 1",
           width_, height_, std::max<int64_t>(declared_.batch, 1), width, height);
    }
    if (width % stride != 0 || height % stride != 0) {
      fail(ErrorCode::bad_argument,
           "the input size must be a multiple of {}, but {}x{} was asked for", stride, width,
           height);
    }
    model_ = at_input_size(model_, width, height);
  }

  const ModelOptions& options_;
  Metadata metadata_;
  DeclaredInput declared_;
  // The size that the graph is imported at.
  int width_ = 0;
  int height_ = 0;
  ImportedGraph imported_;
  Graph graph_;
  Opening opening_;
  Model model_;
  Family family_ = Family::ultralytics;
  int classes_ = 0;
  bool owns_heads_ = true;
  bool needs_nms_ = true;
};

}  // namespace
}  // namespace oncelook::onnx

namespace oncelook {

Model read_onnx(const std::filesystem::path& path, const ModelOptions& options, OnnxEnding ending) {
  const std::filesystem::path beside = find_beside(path, ".names");
  const std::filesystem::path names = options.names.empty() ? beside : options.names;
  const auto named = static_cast<int>(names.empty() ? 0 : read_names(names).size());
  Model model;
  int classes = 0;
  try {
    onnx::OnnxReader reader(path, options);
    model = reader.read(named, ending);
    classes = reader.classes();
  } catch (const Error& error) {
    const std::string_view cause = error.what();
    if (cause.starts_with(path.string() + ": ")) throw;
    fail(error.code(), "{}: {}{}", path.string(), cause,
         cause.ends_with('.') || cause.ends_with('?') ? "" : ".");
  }
  // The file's own names go before those of a file that happens to lie beside it.
  const bool has_own = std::ssize(model.names) == classes && options.names.empty();
  name_classes(model, classes, has_own ? std::filesystem::path() : names);
  return model;
}

}  // namespace oncelook
