#include "heads/model.h"

#include "graph/extract.h"

namespace oncelook {

int largest_stride(const Model& model) {
  int64_t stride = 1;
  for (const ValueId id : model.graph.outputs()) {
    const Shape& shape = model.graph.shape(id);
    if (shape.size() == 4 && shape[3] > 0) stride = std::max(stride, model.input.width / shape[3]);
  }
  return static_cast<int>(stride);
}

Model at_input_size(const Model& model, int width, int height) {
  Model resized = model;
  resized.graph = extract(model.graph, model.graph.inputs(), model.graph.outputs(),
                          {1, model.input.channels, height, width});
  resized.input.width = width;
  resized.input.height = height;
  return resized;
}

}  // namespace oncelook
