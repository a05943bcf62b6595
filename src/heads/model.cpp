#include "heads/model.h"

#include "graph/extract.h"

namespace oncelook {

Model at_input_size(const Model& model, int width, int height) {
  Model resized = model;
  resized.graph = extract(model.graph, model.graph.inputs(), model.graph.outputs(),
                          {1, model.input.channels, height, width});
  resized.input.width = width;
  resized.input.height = height;
  return resized;
}

}  // namespace oncelook
