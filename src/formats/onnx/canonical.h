#pragma once

#include "formats/onnx/builder.h"

// The passes that turn what exporters write into the operators on N, C, H, W maps, which have fast
// kernels and hold for any input size. What they do not recognise stays as it is.
namespace oncelook::onnx {

/// Cancels the transposes of channels-last networks, joins spelt-out activations, and folds
/// padding, scales and biases into their convolutions.
Graph simplify(const Graph& graph);

/// Replaces reshapes, transposes and slices by what they do to maps: channel shuffles,
/// space-to-depth and attention.
Graph restore_maps(const Graph& graph);

/// These channels of a map. Of a convolution's output, they come from a convolution of their own.
ValueId pick_channels(Builder& b, ValueId map, const Shape& channels);

/// Whether a node does the same to maps of any size.
bool suits_any_size(const Graph& graph, const Node& node);

}  // namespace oncelook::onnx
