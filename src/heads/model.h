#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "geometry/input_recipe.h"
#include "geometry/nms.h"
#include "graph/graph.h"
#include "heads/head.h"
#include "oncelook/model.h"

namespace oncelook {

/// What every model format is read into.
struct Model {
  /// "Darknet" or "ONNX".
  std::string format;
  /// One input, 1 x channels x height x width as `input` says. The outputs are the raw heads.
  Graph graph;
  InputRecipe input;
  std::vector<std::shared_ptr<const Head>> heads;
  NmsRule nms;
  /// One for each class.
  std::vector<std::string> names;
  /// Sentences for the user on what the files did not say.
  std::vector<std::string> assumptions;
  /// The layers as the file has them.
  std::vector<LayerInfo> layers;
  /// The author and the licence that the file names, under its own keys. An export keeps them.
  std::map<std::string, std::string> credits;
  int64_t parameters = 0;
  int64_t trainable_parameters = 0;
};

/// The input pixels to a cell of the coarsest output.
int largest_stride(const Model& model);

/// The same model for another input size, sharing its constants. The layer table stays as it is.
/// Every size that `input.pad_multiple` allows works; others may throw Error.
Model at_input_size(const Model& model, int width, int height);

}  // namespace oncelook
