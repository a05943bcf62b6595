#pragma once

#include <memory>
#include <optional>

#include "formats/onnx/family.h"
#include "formats/onnx/probe.h"
#include "heads/head.h"
#include "oncelook/model.h"

namespace oncelook::onnx {

/// Some channels of a raw map, which become an output of the model's graph.
struct RawOutput {
  ValueId map = kAbsent;
  Shape channels;

  /// `count` channels in a row.
  static RawOutput run(ValueId map, int64_t first, int64_t count);
};

/// The heads that stand in for the end of a file's graph.
struct OwnedHeads {
  std::vector<RawOutput> outputs;
  std::vector<std::shared_ptr<const Head>> heads;
  int classes = 0;
  Family family = Family::ultralytics;
  /// Whether the file also gives masks or keypoints, which the heads leave out.
  bool has_extras = false;
  std::vector<std::string> assumptions;
};

/// Finds heads that give the same numbers as the graph's own decode. With `anywhere`, the boxes
/// need not be the graph's outputs, because an ending goes on to choose among them.
std::optional<OwnedHeads> recognise_decode(Probe& probe, const ValueIds& raw_maps, bool anywhere);

/// The heads of a graph that leaves its anchors and its decode to the caller, or nothing if it is
/// not such a graph. Throws Error if neither the network's structure nor `options` supplies them.
std::optional<OwnedHeads> recognise_undecoded(Probe& probe, const ValueIds& raw_maps,
                                              const ModelOptions& options);

}  // namespace oncelook::onnx
