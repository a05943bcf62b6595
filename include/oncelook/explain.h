#pragma once

#include <string>

#include "oncelook/error.h"
#include "oncelook/model.h"

// Pictures that explain a model.
namespace oncelook {

/// The layers with their shapes, as SVG. Runs Graphviz's `dot` from the PATH. Throws Error.
std::string network_diagram(const ModelInfo& model);

}  // namespace oncelook
