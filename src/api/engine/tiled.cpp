#include "api/engine/tiled.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.h"
#include "geometry/tile_merge.h"

namespace oncelook {
namespace {

void check_tile_options(const DetectOptions& options) {
  if (options.tile < kMinTile) {
    fail(ErrorCode::bad_argument, "A tile must be {} pixels or more, not {}.", kMinTile,
         options.tile);
  }
  if (!(options.tile_overlap >= 0 && options.tile_overlap <= kMaxTileOverlap)) {
    fail(ErrorCode::bad_argument, "The tiles' overlap must be from 0 to {}, not {}.",
         kMaxTileOverlap, options.tile_overlap);
  }
}

Detections detect_in_part(const Detector& detector, ImageView image, const Box& part,
                          const DetectOptions& options) {
  image.pixels = image.row(static_cast<int>(part.y1)) +
                 static_cast<std::ptrdiff_t>(part.x1) * bytes_per_pixel(image.format);
  image.width = static_cast<int>(part.width());
  image.height = static_cast<int>(part.height());
  Detections found = detector.detect(image, options);
  for (Detection& one : found) {
    one.box = {one.box.x1 + part.x1, one.box.y1 + part.y1, one.box.x2 + part.x1,
               one.box.y2 + part.y1};
  }
  return found;
}

Detections every_box(std::span<const TileFindings> levels) {
  Detections all;
  for (const TileFindings& level : levels) {
    for (const Detections& found : level.by_tile) all.insert(all.end(), found.begin(), found.end());
  }
  std::ranges::stable_sort(all, std::greater(), &Detection::confidence);
  return all;
}

}  // namespace

Detections detect_in_tiles(const Detector& detector, ThreadPool& pool, ImageView image,
                           const DetectOptions& options) {
  check_tile_options(options);
  DetectOptions plain = options;
  plain.tile = 0;
  const bool fits = std::max(image.width, image.height) <= options.tile;
  // detect() refuses a picture with no pixels.
  const bool empty = image.pixels == nullptr || std::min(image.width, image.height) <= 0;
  if (fits || empty) return detector.detect(image, plain);

  std::vector<TileFindings> levels;
  std::vector<std::pair<size_t, int>> tiles;
  for (const TileGrid& grid :
       tile_pyramid(image.width, image.height, options.tile, options.tile_overlap)) {
    for (int tile = 0; tile < grid.count(); ++tile) tiles.emplace_back(levels.size(), tile);
    levels.push_back({grid, std::vector<Detections>(grid.count())});
  }
  const auto search = [&](int task, bool single_thread) {
    const auto [level, tile] = tiles[task];
    DetectOptions own = plain;
    own.single_thread = single_thread;
    levels[level].by_tile[tile] =
        detect_in_part(detector, image, levels[level].grid.tile(tile), own);
  };
  // A tile for each core is fastest, but a last round of few tiles would leave most cores idle.
  ThreadPool& threads = options.single_thread ? ThreadPool::serial() : pool;
  const int count = static_cast<int>(tiles.size());
  const int rest = count % threads.threads();
  const int side_by_side = 2 * rest > threads.threads() ? count : count - rest;
  threads.run(side_by_side, [&](int task, int) { search(task, true); });
  for (int task = side_by_side; task < count; ++task) search(task, false);
  return options.nms ? merge_tiles(levels, options.agnostic_nms) : every_box(levels);
}

}  // namespace oncelook
