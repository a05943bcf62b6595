#include "api/engine/describe.h"

#include "formats/read_model.h"
#include "oncelook/detector.h"

namespace oncelook {

ModelInfo describe(const Model& model) {
  ModelInfo info{.format = model.format,
                 .width = model.input.width,
                 .height = model.input.height,
                 .channels = model.input.channels,
                 .resize = model.input.resize,
                 .recipe = describe(model.input),
                 .nms = describe(model.nms),
                 .names = model.names,
                 .assumptions = model.assumptions,
                 .layers = model.layers,
                 .parameters = model.parameters,
                 .trainable_parameters = model.trainable_parameters};
  for (const auto& head : model.heads) info.heads.push_back(head->describe());
  for (const Node& node : model.graph.nodes()) info.flops += model.graph.flops(node);
  return info;
}

ModelInfo describe_model(const std::filesystem::path& model, const ModelOptions& options) {
  return describe(read_model(model, options, WeightsNeed::optional));
}

const char* version() {
  return ONCELOOK_VERSION;
}

}  // namespace oncelook
