#pragma once

#include "heads/model.h"

namespace oncelook::onnx {

/// Sets the layers and the trainable parameters of `model` from its graph. A convolution shares its
/// row with the batch normalisation and the activation that follow it.
void fill_layer_table(Model& model);

}  // namespace oncelook::onnx
