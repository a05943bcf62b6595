#pragma once

#include "formats/onnx/builder.h"

namespace oncelook::onnx {

/// Appends `source`, fed with `inputs`, and gives its outputs. The operators that the exported
/// opset lacks are spelt out.
ValueIds append_lowered(Builder& b, const Graph& source, const ValueIds& inputs);

}  // namespace oncelook::onnx
