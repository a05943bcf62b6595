#pragma once

#include "formats/onnx/import/import.h"
#include "heads/model.h"

// What our exports record beyond Ultralytics' keys, so that they load as the model they came from.
namespace oncelook::onnx {

bool is_own_export(const Metadata& metadata);

/// How pictures are fitted, and the NMS. The colour order and the range are in the graph.
void write_recipe(const Model& model, Metadata& metadata);
/// False if the file is not an export of ours. Throws Error on a malformed value.
bool read_recipe(const Metadata& metadata, InputRecipe& recipe, NmsRule& nms);

/// Every parameter of every head, for an export that ends at the raw maps.
void write_heads(const Model& model, Metadata& metadata);
/// Empty if there are none. Throws Error if they do not fit the graph's outputs and `classes`.
std::vector<std::shared_ptr<const Head>> read_heads(const Metadata& metadata, const Graph& graph,
                                                    int classes);

}  // namespace oncelook::onnx
