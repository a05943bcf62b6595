#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "oncelook/detection.h"

namespace oncelook {

/// Finds the boxes that meet another without looking at the rest.
class BoxIndex {
 public:
  /// `extent` starts at (0, 0). Boxes may reach past it.
  BoxIndex(const Box& extent, float cell_side)
      : cell_side_(cell_side),
        columns_(1 + static_cast<int>(extent.x2 / cell_side)),
        rows_(1 + static_cast<int>(extent.y2 / cell_side)),
        cells_(static_cast<size_t>(columns_) * rows_) {}

  /// Boxes are numbered from 0 as they come.
  void add(const Box& box) {
    for (int y = row(box.y1); y <= row(box.y2); ++y) {
      for (int x = column(box.x1); x <= column(box.x2); ++x) {
        cells_[y * columns_ + x].push_back(static_cast<int>(boxes_.size()));
      }
    }
    boxes_.push_back(box);
  }

  /// Calls `visit(number)` once for each box that touches `box`.
  template <typename Visit>
  void for_each_touching(const Box& box, const Visit& visit) const {
    for (int y = row(box.y1); y <= row(box.y2); ++y) {
      for (int x = column(box.x1); x <= column(box.x2); ++x) {
        for (const int number : cells_[y * columns_ + x]) {
          const Box& other = boxes_[number];
          const float left = std::max(box.x1, other.x1);
          const float top = std::max(box.y1, other.y1);
          if (left > std::min(box.x2, other.x2) || top > std::min(box.y2, other.y2)) continue;
          // Two boxes may share many cells, but only one holds the corner of their intersection.
          if (column(left) == x && row(top) == y) visit(number);
        }
      }
    }
  }

 private:
  int cell(float position, int cells) const {
    return static_cast<int>(std::clamp(position / cell_side_, 0.0F, static_cast<float>(cells - 1)));
  }
  int column(float x) const { return cell(x, columns_); }
  int row(float y) const { return cell(y, rows_); }

  float cell_side_;
  int columns_;
  int rows_;
  std::vector<std::vector<int>> cells_;
  std::vector<Box> boxes_;
};

}  // namespace oncelook
