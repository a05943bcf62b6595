#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "geometry/box_index.h"
#include "geometry/overlap.h"
#include "geometry/tile_merge.h"

namespace oncelook::testing {

/// A detector that knows the true boxes, and gives each tile the part of them that it holds.
struct TileStandIn {
  int width = 0;
  int height = 0;
  Detections truth;
  /// Each side moves by up to this share of the box.
  float noise = 0;
  /// An object is missed in a tile that holds less of it than this.
  float least_share = 0;
  /// An object is missed if it is smaller than this share of the tile's side.
  float least_size = 0;

  Detections merged(int side, float overlap) const {
    BoxIndex index({0, 0, static_cast<float>(width), static_cast<float>(height)}, 256);
    for (const Detection& object : truth) index.add(object.box);
    std::mt19937 random(1);
    std::vector<TileFindings> levels;
    for (const TileGrid& grid : tile_pyramid(width, height, side, overlap)) {
      levels.push_back({grid, std::vector<Detections>(grid.count())});
      for (int number = 0; number < grid.count(); ++number) {
        const Box tile = grid.tile(number);
        index.for_each_touching(tile, [&](int object) {
          const Box& box = truth[object].box;
          if (intersection_area(box, tile) <= least_share * box.area()) return;
          if (std::max(box.width(), box.height()) < least_size * grid.side()) return;
          Detection& found = levels.back().by_tile[number].emplace_back(truth[object]);
          found.box = clipped(shaken(clipped(box, tile), random), tile);
        });
      }
    }
    return merge_tiles(levels, false);
  }

  /// How many true boxes have a box of `found` to themselves, with at least this IoU.
  int matches(const Detections& found, float least_iou) const {
    BoxIndex index({0, 0, static_cast<float>(width), static_cast<float>(height)}, 256);
    for (const Detection& one : found) index.add(one.box);
    std::vector<bool> taken(found.size());
    for (const Detection& object : truth) {
      int best = -1;
      float most = least_iou;
      index.for_each_touching(object.box, [&](int number) {
        const float overlap = iou(found[number].box, object.box);
        if (taken[number] || found[number].class_id != object.class_id || overlap < most) return;
        best = number;
        most = overlap;
      });
      if (best >= 0) taken[best] = true;
    }
    return static_cast<int>(std::count(taken.begin(), taken.end(), true));
  }

 private:
  static Box clipped(const Box& box, const Box& tile) {
    return {std::clamp(box.x1, tile.x1, tile.x2), std::clamp(box.y1, tile.y1, tile.y2),
            std::clamp(box.x2, tile.x1, tile.x2), std::clamp(box.y2, tile.y1, tile.y2)};
  }

  Box shaken(const Box& box, std::mt19937& random) const {
    const auto shift = [&](float length) {
      return noise * length * (static_cast<float>(random() % 2001) / 1000 - 1);
    };
    return {box.x1 + shift(box.width()), box.y1 + shift(box.height()), box.x2 + shift(box.width()),
            box.y2 + shift(box.height())};
  }
};

}  // namespace oncelook::testing
