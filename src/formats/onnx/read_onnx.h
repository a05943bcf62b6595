#pragma once

#include <filesystem>

#include "heads/model.h"

namespace oncelook {

/// Reads an ONNX file of any YOLO, at the input size that `options` asks for. Throws Error.
Model read_onnx(const std::filesystem::path& path, const ModelOptions& options);

}  // namespace oncelook
