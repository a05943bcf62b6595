#include "formats/onnx/write_onnx.h"

#include <fmt/core.h>

#include <cmath>

#include "formats/onnx/export/decode_graph.h"
#include "formats/onnx/export/lower.h"
#include "formats/onnx/export/serialise.h"
#include "formats/onnx/metadata.h"
#include "formats/onnx/own_metadata.h"

namespace oncelook {
namespace {

// The keys that Ultralytics' consumers read.
onnx::Metadata common_metadata(const Model& model) {
  onnx::Metadata metadata(model.credits.begin(), model.credits.end());
  metadata["task"] = "detect";
  metadata["batch"] = "1";
  metadata["channels"] = std::to_string(model.input.channels);
  metadata["imgsz"] = fmt::format("[{}, {}]", model.input.height, model.input.width);
  metadata["stride"] = std::to_string(largest_stride(model));
  metadata["names"] = onnx::format_names(model.names);
  metadata["end2end"] = "False";
  return metadata;
}

}  // namespace

std::string write_onnx(const Model& model, bool raw) {
  Graph graph;
  onnx::Builder b(graph);
  ValueId picture =
      graph.add_input("images", model.graph.value(model.graph.inputs()[0]).tensor.type());
  b.set_name("input");
  if (model.input.bgr && model.input.channels == 3) picture = b.gather(picture, 1, {2, 1, 0});
  const float white = model.input.scale * 255;
  if (std::fabs(white - 1) > 1e-6F) picture = b.mul(picture, b.scalar(white));
  const ValueIds maps = onnx::append_lowered(b, model.graph, {picture});

  onnx::Metadata metadata = common_metadata(model);
  onnx::write_recipe(model, metadata);
  if (raw) onnx::write_heads(model, metadata);
  for (const ValueId id : raw ? maps : ValueIds{onnx::append_decode(b, model, maps)})
    graph.add_output(id);
  return onnx::serialise(graph, metadata);
}

}  // namespace oncelook
