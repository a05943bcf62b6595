#include "geometry/tile_merge.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "geometry/box_index.h"
#include "geometry/overlap.h"

namespace oncelook {
namespace {

// A box that ends this near a seam, as a share of the tile's side, may go on beyond it.
constexpr float kSeamMargin = 0.01F;
// The IoU from which two boxes show one object, within the pixels that both their tiles hold.
constexpr float kSameInOverlap = 0.4F;
// The same for boxes from two grids.
constexpr float kSameAcrossGrids = 0.5F;
// The share of a piece that must lie in a box to be a part of it.
constexpr float kPartShare = 0.7F;
// The share of a coarse box that smaller boxes must cover to speak for it, or against it.
constexpr float kTellingShare = 0.2F;

Box grown(const Box& box, float margin) {
  return {box.x1 - margin, box.y1 - margin, box.x2 + margin, box.y2 + margin};
}

Box common_part(const Box& a, const Box& b) {
  return {std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)};
}

Box enclosing(const Box& a, const Box& b) {
  return {std::min(a.x1, b.x1), std::min(a.y1, b.y1), std::max(a.x2, b.x2), std::max(a.y2, b.y2)};
}

float seam_margin(const TileGrid& grid) {
  return std::max(2.0F, kSeamMargin * static_cast<float>(grid.side()));
}

// `box`, with each side that a seam of `tile` may have cut moved to just beyond that seam. So the
// pieces of an object overlap even where their tiles only abut.
Box reach_of(const Box& box, const TileGrid& grid, int tile) {
  const Box edges = grid.tile(tile);
  const Box picture = grid.picture();
  const float margin = seam_margin(grid);
  Box reach = box;
  if (edges.x1 > picture.x1 && box.x1 < edges.x1 + margin) reach.x1 = edges.x1 - margin;
  if (edges.y1 > picture.y1 && box.y1 < edges.y1 + margin) reach.y1 = edges.y1 - margin;
  if (edges.x2 < picture.x2 && box.x2 > edges.x2 - margin) reach.x2 = edges.x2 + margin;
  if (edges.y2 < picture.y2 && box.y2 > edges.y2 - margin) reach.y2 = edges.y2 + margin;
  return reach;
}

bool is_whole_at_home(const Box& box, const TileGrid& grid) {
  return reach_of(box, grid, grid.home_of(box)) == box;
}

BoxIndex index_for(const TileGrid& grid) {
  constexpr int kCellsPerTileSide = 4;
  constexpr int kLeastCellSide = 32;
  return {grid.picture(),
          static_cast<float>(std::max(kLeastCellSide, grid.side() / kCellsPerTileSide))};
}

// One tile's box.
struct Sighting {
  Detection found;
  Box reach;
  int tile;

  bool is_whole() const { return reach == found.box; }
};

struct MergedObject {
  Detection found;
  // It ends at a seam, and the tile beyond did not continue it.
  bool is_piece = false;
};

// Merges the boxes of one grid.
class GridMerger {
 public:
  GridMerger(const TileFindings& findings, bool across_classes)
      : grid_(findings.grid), across_classes_(across_classes) {
    for (int tile = 0; tile < grid_.count(); ++tile) {
      for (const Detection& found : findings.by_tile[tile]) {
        // A box in a letterbox's border is clipped to nothing.
        if (found.box.area() <= 0) continue;
        sightings_.push_back({found, reach_of(found.box, grid_, tile), tile});
      }
    }
  }

  std::vector<MergedObject> objects() const {
    std::vector<MergedObject> merged;
    for (const std::vector<int>& group : groups()) {
      if (group.empty()) continue;
      if (const auto object = object_of(group)) merged.push_back(*object);
    }
    return merged;
  }

 private:
  struct Link {
    float strength;
    int first;
    int second;
  };

  // Pairs that may show one object, surest first. Two tiles' boxes for an object agree within the
  // pixels that both tiles hold, however little of the whole that is.
  std::vector<Link> links() const {
    const float margin = seam_margin(grid_);
    // Agreement over a few pixels says little.
    const float doubt = 4 * margin * margin;
    std::vector<Link> pairs;
    BoxIndex earlier = index_for(grid_);
    for (int second = 0; second < std::ssize(sightings_); ++second) {
      const Sighting& b = sightings_[second];
      earlier.for_each_touching(b.reach, [&](int first) {
        const Sighting& a = sightings_[first];
        if (a.tile == b.tile || (!across_classes_ && a.found.class_id != b.found.class_id)) return;
        const Box both = grown(common_part(grid_.tile(a.tile), grid_.tile(b.tile)), margin);
        const float shared = intersection_area(a.reach, b.reach);
        const float either =
            intersection_area(a.reach, both) + intersection_area(b.reach, both) - shared;
        if (shared > kSameInOverlap * either) {
          pairs.push_back({shared / (either + doubt), first, second});
        }
      });
      earlier.add(b.reach);
    }
    std::ranges::stable_sort(pairs, std::greater(), &Link::strength);
    return pairs;
  }

  // Each holds at most one box of a tile, in the tiles' order. Some are empty.
  std::vector<std::vector<int>> groups() const {
    std::vector<int> group_of(sightings_.size());
    std::iota(group_of.begin(), group_of.end(), 0);
    std::vector<std::vector<int>> members;
    members.reserve(group_of.size());
    for (const int sighting : group_of) members.push_back({sighting});
    const auto tile_of = [this](int sighting) { return sightings_[sighting].tile; };
    std::vector<int> joined;
    for (const Link& link : links()) {
      const int kept = group_of[link.first];
      const int absorbed = group_of[link.second];
      if (kept == absorbed) continue;
      joined.clear();
      std::ranges::merge(members[kept], members[absorbed], std::back_inserter(joined));
      if (std::ranges::adjacent_find(joined, {}, tile_of) != joined.end()) continue;
      for (const int sighting : std::exchange(members[absorbed], {})) group_of[sighting] = kept;
      members[kept] = joined;
    }
    return members;
  }

  std::optional<MergedObject> object_of(std::span<const int> group) const {
    Detection all = sightings_[group[0]].found;
    Box reach = sightings_[group[0]].reach;
    for (const int member : group) {
      const Detection& found = sightings_[member].found;
      const Box box = enclosing(all.box, found.box);
      if (found.confidence > all.confidence) all = found;
      all.box = box;
      reach = enclosing(reach, sightings_[member].reach);
    }
    const int home = grid_.home_of(all.box);
    bool seen_at_home = false;
    const Sighting* whole = nullptr;
    for (const int member : group) {
      const Sighting& sighting = sightings_[member];
      seen_at_home = seen_at_home || sighting.tile == home;
      if (sighting.is_whole() && (whole == nullptr || sighting.tile == home)) whole = &sighting;
    }
    // The tile with the best view decides. Otherwise slivers would count, and doubtful objects
    // would have more chances in the overlaps than elsewhere.
    if (!seen_at_home && is_whole_at_home(all.box, grid_)) return std::nullopt;
    // A model may end a cut object's box short of the seam, so that it only seems whole.
    if (whole != nullptr && whole->found.box.area() > kPartShare * all.box.area()) {
      return MergedObject{whole->found};
    }
    return MergedObject{all, reach != all.box};
  }

  const TileGrid& grid_;
  bool across_classes_;
  std::vector<Sighting> sightings_;
};

// What the finer grids found of a coarse box's class, in its place.
struct FinerView {
  // The number of the same object, or -1.
  int same = -1;
  float largest_piece_area = 0;
  // Smaller objects that are complete. Each counts by its score, up to that of the coarse box.
  float crowd = 0;
  float crowd_area = 0;

  // At a scale that it never learnt, a model takes a crowd for one object, or sees things.
  bool allows(const Box& box, int tile_side) const {
    if (crowd > 1 && crowd_area > kTellingShare * box.area()) return false;
    // Some tile held a good part of anything that is no larger than itself.
    return std::max(box.width(), box.height()) > tile_side ||
           largest_piece_area > kTellingShare * box.area();
  }
};

// Adds the objects of the next coarser grid that were too large for `finer`.
void add_large_objects(std::vector<MergedObject>& objects, const TileGrid& finer,
                       std::span<const MergedObject> coarse, bool across_classes) {
  BoxIndex index = index_for(finer);
  for (const MergedObject& object : objects) index.add(object.found.box);
  std::vector<bool> matched(objects.size());
  const auto view_of = [&](const Detection& large) {
    FinerView view;
    float best = kSameAcrossGrids;
    index.for_each_touching(large.box, [&](int number) {
      const auto& [other, is_piece] = objects[number];
      if (!across_classes && other.class_id != large.class_id) return;
      if (const float overlap = iou(large.box, other.box); overlap > best && !matched[number]) {
        best = overlap;
        view.same = number;
      }
      const float inside = intersection_area(large.box, other.box);
      if (2 * inside < other.box.area()) return;
      if (is_piece) {
        view.largest_piece_area = std::max(view.largest_piece_area, inside);
      } else {
        const float weight = std::min(1.0F, other.confidence / large.confidence);
        view.crowd += weight;
        view.crowd_area += weight * inside;
      }
    });
    return view;
  };
  for (const MergedObject& large : coarse) {
    const Box& box = large.found.box;
    const bool is_large = 2 * std::max(box.width(), box.height()) > finer.side();
    if (!is_large || is_whole_at_home(box, finer)) continue;
    const FinerView view = view_of(large.found);
    if (view.same >= 0) {
      matched[view.same] = true;
      MergedObject& fine = objects[view.same];
      if (fine.is_piece || large.found.confidence > fine.found.confidence) fine = large;
    } else if (view.allows(box, finer.side())) {
      objects.push_back(large);
    }
  }
}

// Removes the pieces that lie within a larger object. A tile that holds only the legs of a zebra
// may well call them a person, so an object of another class counts too, if the model is surer of
// it.
Detections without_parts(std::span<const MergedObject> objects, const TileGrid& grid,
                         bool across_classes) {
  BoxIndex index = index_for(grid);
  for (const MergedObject& object : objects) index.add(object.found.box);
  Detections kept;
  for (const MergedObject& object : objects) {
    const Detection& piece = object.found;
    bool is_part = false;
    if (object.is_piece) {
      index.for_each_touching(piece.box, [&](int number) {
        const Detection& other = objects[number].found;
        const bool same_class = across_classes || other.class_id == piece.class_id;
        const float least_score = same_class ? piece.confidence / 4 : piece.confidence;
        is_part =
            is_part || (other.confidence > least_score && other.box.area() > piece.box.area() &&
                        intersection_area(other.box, piece.box) > kPartShare * piece.box.area());
      });
    }
    if (!is_part) kept.push_back(piece);
  }
  return kept;
}

}  // namespace

Detections merge_tiles(std::span<const TileFindings> levels, bool across_classes) {
  std::vector<MergedObject> objects = GridMerger(levels[0], across_classes).objects();
  for (size_t level = 1; level < levels.size(); ++level) {
    add_large_objects(objects, levels[level - 1].grid,
                      GridMerger(levels[level], across_classes).objects(), across_classes);
  }
  Detections merged = without_parts(objects, levels[0].grid, across_classes);
  std::ranges::stable_sort(merged, std::greater(), &Detection::confidence);
  return merged;
}

}  // namespace oncelook
