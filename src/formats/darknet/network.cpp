#include "formats/darknet/network.h"

#include "formats/darknet/layer_builder.h"

namespace oncelook::darknet {
namespace {

constexpr std::pair<std::string_view, LayerFunction*> kLayerKinds[] = {
    {"convolutional", build_convolutional},
    {"connected", build_connected},
    {"local", build_local},
    {"batchnorm", build_batchnorm},
    {"maxpool", build_maxpool},
    {"local_avgpool", build_local_avgpool},
    {"avgpool", build_avgpool},
    {"route", build_route},
    {"shortcut", build_shortcut},
    {"upsample", build_upsample},
    {"reorg", build_reorg},
    {"reorg3d", build_reorg3d},
    {"scale_channels", build_scale_channels},
    {"sam", build_sam},
    {"crop", build_crop},
    {"dropout", build_identity},
    {"empty", build_identity},
    {"yolo", build_yolo},
    {"Gaussian_yolo", build_yolo},
    {"region", build_region},
    {"detection", build_detection}};

LayerFunction* function_for(const Section& section) {
  for (const auto& [kind, function] : kLayerKinds) {
    if (kind == section.kind()) return function;
  }
  const bool classifier = section.kind() == "softmax" || section.kind() == "cost";
  fail(ErrorCode::unsupported, "{}: the section [{}] is not implemented. {}", section.where(),
       section.kind(),
       classifier ? "It ends a classifier, and oncelook runs detectors."
                  : "Check its spelling: capitals matter.");
}

void change_input_size(const Cfg& cfg, const ModelOptions& options, InputRecipe& recipe) {
  if (std::min(options.width, options.height) < 1 ||
      std::max(options.width, options.height) > kMaxInputSide) {
    fail(ErrorCode::bad_argument, "the input's sides must be from 1 to {} pixels, not {}x{}.",
         kMaxInputSide, options.width, options.height);
  }
  if (options.width == recipe.width && options.height == recipe.height) return;
  for (const Section& section : cfg.layers) {
    if (section.kind() == "connected" || section.kind() == "local" || section.kind() == "crop") {
      fail(ErrorCode::bad_argument,
           "{}: [{}] fixes this network's input at {}x{}, so it cannot run at {}x{}.",
           section.where(), section.kind(), recipe.width, recipe.height, options.width,
           options.height);
    }
  }
  recipe.width = options.width;
  recipe.height = options.height;
}

InputRecipe input_recipe(const Cfg& cfg, const ModelOptions& options) {
  InputRecipe recipe;
  recipe.width = cfg.net.integer("width", 0, 1, kMaxInputSide);
  recipe.height = cfg.net.integer("height", 0, 1, kMaxInputSide);
  recipe.channels = cfg.net.integer("channels", 0, 1);
  if (recipe.channels != 1 && recipe.channels != 3) {
    cfg.net.reject_unimplemented("channels", "A network takes grey (1) or RGB (3).");
  }
  const bool letterbox = cfg.net.flag("letter_box");
  recipe.resize = options.resize.value_or(letterbox ? ResizeMode::letterbox : ResizeMode::stretch);
  if (options.width != 0 || options.height != 0) change_input_size(cfg, options, recipe);
  return recipe;
}

}  // namespace

Network build_network(const Cfg& cfg, const ModelOptions& options, const WeightsLayout& layout,
                      const std::filesystem::path& folder) {
  BuildState state{cfg, layout, folder};
  Model& model = state.network.model;
  model.format = "Darknet";
  model.input = input_recipe(cfg, options);
  model.graph.add_input(
      "images", {DType::f32, {1, model.input.channels, model.input.height, model.input.width}});

  for (int index = 0; index < std::ssize(cfg.layers); ++index) {
    LayerBuilder layer(state, index);
    const ValueId output = function_for(layer.section)(layer);
    state.outputs.push_back(output);
    const Shape shape = layer.shape(output != kAbsent ? output : model.graph.outputs().back());
    layer.row.output_shape.assign(shape.begin() + 1, shape.end());
    model.layers.push_back(std::move(layer.row));
  }
  if (model.heads.empty()) {
    fail(ErrorCode::bad_model,
         "{}: a detector ends in [yolo], [Gaussian_yolo], [region] or [detection], but its {} "
         "layers have none. Is the file complete?",
         cfg.file, cfg.layers.size());
  }
  for (std::string& sentence : describe_ignored(cfg)) {
    model.assumptions.push_back(std::move(sentence));
  }
  return std::move(state.network);
}

}  // namespace oncelook::darknet
