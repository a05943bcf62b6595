#pragma once

#include <vector>

#include "oncelook/detection.h"

namespace oncelook {

/// Square tiles that cover a picture, row by row. They are spread evenly and end at its edges, so
/// they may overlap by more than was asked. A side shorter than a tile gives shorter tiles.
class TileGrid {
 public:
  TileGrid(int width, int height, int side, float overlap);

  int count() const { return columns_.count * rows_.count; }
  int side() const { return side_; }
  Box picture() const;
  /// In whole pixels.
  Box tile(int index) const;
  /// The tile whose centre is nearest to that of `box`, and so has the best view of it.
  int home_of(const Box& box) const;

 private:
  struct Axis {
    Axis(int picture_length, int side, float overlap);
    int start(int index) const;
    int nearest(float centre) const;

    int length;
    int tile_length;
    int count;
  };

  Axis columns_;
  Axis rows_;
  int side_;
};

/// The grid of `side`, then ever coarser ones for larger objects. The last is the whole picture.
std::vector<TileGrid> tile_pyramid(int width, int height, int side, float overlap);

}  // namespace oncelook
