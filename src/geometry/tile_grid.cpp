#include "geometry/tile_grid.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace oncelook {

TileGrid::Axis::Axis(int picture_length, int side, float overlap)
    : length(picture_length), tile_length(std::min(side, picture_length)) {
  const int step = side - static_cast<int>(std::lround(overlap * static_cast<float>(side)));
  count = 1 + (length - tile_length + step - 1) / step;
}

int TileGrid::Axis::start(int index) const {
  return count == 1 ? 0 : static_cast<int>(int64_t{index} * (length - tile_length) / (count - 1));
}

int TileGrid::Axis::nearest(float centre) const {
  if (count == 1) return 0;
  const double share = (centre - tile_length / 2.0) / (length - tile_length);
  return static_cast<int>(std::lround(std::clamp(share, 0.0, 1.0) * (count - 1)));
}

TileGrid::TileGrid(int width, int height, int side, float overlap)
    : columns_(width, side, overlap), rows_(height, side, overlap), side_(side) {}

Box TileGrid::picture() const {
  return {0, 0, static_cast<float>(columns_.length), static_cast<float>(rows_.length)};
}

Box TileGrid::tile(int index) const {
  const int left = columns_.start(index % columns_.count);
  const int top = rows_.start(index / columns_.count);
  return {static_cast<float>(left), static_cast<float>(top),
          static_cast<float>(left + columns_.tile_length),
          static_cast<float>(top + rows_.tile_length)};
}

int TileGrid::home_of(const Box& box) const {
  return rows_.nearest((box.y1 + box.y2) / 2) * columns_.count +
         columns_.nearest((box.x1 + box.x2) / 2);
}

std::vector<TileGrid> tile_pyramid(int width, int height, int side, float overlap) {
  // An object of half a tile still spans an eighth of the next one, at a sixteenth of the work.
  constexpr int64_t kGrowth = 4;
  const int64_t longest = std::max(width, height);
  std::vector<TileGrid> grids = {{width, height, side, overlap}};
  while (grids.back().count() > 1) {
    // Tiles that are nearly as large as the picture would show little that it does not.
    const int64_t next = side * kGrowth;
    side = static_cast<int>(3 * next < 2 * longest ? next : longest);
    grids.emplace_back(width, height, side, overlap);
  }
  return grids;
}

}  // namespace oncelook
