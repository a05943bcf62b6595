#pragma once

#include <filesystem>

#include "heads/model.h"

namespace oncelook {

/// What to do with an NMS in the graph that ours would not match, after a decode that is known.
enum class OnnxEnding { keep, drop };

/// Reads an ONNX file of any YOLO, at the input size that `options` asks for. Throws Error.
Model read_onnx(const std::filesystem::path& path, const ModelOptions& options,
                OnnxEnding ending = OnnxEnding::keep);

}  // namespace oncelook
