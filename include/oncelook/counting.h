#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "oncelook/detection.h"
#include "oncelook/tracking.h"

// Counting objects. An object is where the centre of its box is.
namespace oncelook {

/// In the pixels of the upright picture.
struct Point {
  float x = 0;
  float y = 0;

  bool operator==(const Point&) const = default;
};

inline Point centre_of(const Box& box) {
  return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2};
}

struct Line {
  Point from;
  Point to;
};

/// The corners of a polygon, in order.
using Zone = std::vector<Point>;

struct Regions {
  std::vector<Line> lines;
  std::vector<Zone> zones;

  /// Throws Error for a line of no length, or a zone of no area.
  void check() const;
};

/// One number, split by class.
struct Tally {
  enum class Kind { sum, peak, present };

  /// "objects", "line 1 down", "zone 2 visitors" and so on.
  std::string measure;
  /// Over several sources, sums add up, the highest peak stays, and what is present is dropped.
  Kind kind = Kind::sum;
  /// Holds no zeros.
  std::map<int, int64_t> by_class;

  [[nodiscard]] int64_t total() const;
};

using Tallies = std::vector<Tally>;

/// "objects", then "zone N" for each zone.
Tallies count_objects(std::span<const Detection> detections, std::span<const Zone> zones = {});

/// Adds one source's tallies to those of a run.
void add_tallies(Tallies& run, std::span<const Tally> source);

/// Counts the tracks of one video. A track counts under its latest class.
class TrackCounter {
 public:
  /// Throws Error as Regions::check() does.
  explicit TrackCounter(Regions regions = {});

  void update(const Tracks& tracks);

  /// "objects" counts each track once. A line that is more level than upright has "line N down"
  /// and "line N up"; any other has "line N right" and "line N left". A zone has "zone N" for the
  /// latest frame, "zone N peak" for the fullest one, and "zone N visitors".
  [[nodiscard]] const Tallies& tallies() const { return tallies_; }

 private:
  struct Followed {
    int class_id = 0;
    /// For each line, the latest place on the side that the object counts as being on.
    std::vector<Point> before;
    /// How often it is in each of the tallies that are sums.
    std::map<size_t, int64_t> counted;
  };

  void count(Followed& object, size_t tally);
  void change_class(Followed& object, int class_id);
  void cross_lines(Followed& object, const Box& box);

  Regions regions_;
  Tallies tallies_;
  std::map<int, Followed> followed_;
};

}  // namespace oncelook
