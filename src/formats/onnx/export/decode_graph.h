#pragma once

#include "formats/onnx/builder.h"
#include "heads/model.h"

namespace oncelook::onnx {

/// Appends what the model's heads compute from `maps`, as 1 x (4 + classes) x boxes: the centre and
/// the size in pixels, then each class's final score. Throws Error if that cannot hold a head.
ValueId append_decode(Builder& b, const Model& model, const ValueIds& maps);

}  // namespace oncelook::onnx
