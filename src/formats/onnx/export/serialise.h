#pragma once

#include <string>

#include "formats/onnx/import/import.h"

namespace oncelook::onnx {

/// The bytes of an ONNX file of opset 13, which nearly every runtime reads. The outputs are called
/// output0, output1 and so on. Throws Error if it would pass the format's 2 GB.
std::string serialise(const Graph& graph, const Metadata& metadata);

}  // namespace oncelook::onnx
