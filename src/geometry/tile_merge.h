#pragma once

#include <span>
#include <vector>

#include "geometry/tile_grid.h"
#include "oncelook/detection.h"

namespace oncelook {

/// What each tile of a grid found, in the picture's pixels and clipped to the tile.
struct TileFindings {
  TileGrid grid;
  std::vector<Detections> by_tile;
};

/// One box for each object, best score first. `levels` follow tile_pyramid(). Boxes of one tile
/// never merge with each other, because its own NMS has judged them already.
Detections merge_tiles(std::span<const TileFindings> levels, bool across_classes);

}  // namespace oncelook
