#pragma once

#include <string>

#include "heads/model.h"

namespace oncelook {

/// The bytes of an ONNX file that takes RGB from 0 to 1. It gives 1 x (4 + classes) x boxes as
/// YOLOv8 does, or with `raw` the maps that the heads decode. Throws Error.
std::string write_onnx(const Model& model, bool raw);

}  // namespace oncelook
