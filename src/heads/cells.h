#pragma once

#include <optional>
#include <span>

#include "heads/head.h"
#include "oncelook/detector.h"

namespace oncelook {

/// The best candidate of each of a head's cells, as its own decode() scores them, with the grid's
/// extent in the pixels of the network's input. Nothing for a head whose cells are not known.
std::optional<HeadGrid> read_cells(const Head& head, std::span<const TensorView> outputs, int width,
                                   int height);

}  // namespace oncelook
