#pragma once

#include <span>
#include <string>

#include "oncelook/detector.h"

// Pictures that explain a model.
namespace oncelook {

/// The layers with their shapes, as SVG. Runs Graphviz's `dot` from the PATH. Throws Error.
std::string network_diagram(const ModelInfo& model);

/// The picture in grey, with each cell in its best class's colour: the higher the score, the more
/// opaque. `grid` comes from Detector::grids().
Image draw_grid(ImageView picture, const HeadGrid& grid, std::span<const std::string> names);

}  // namespace oncelook
