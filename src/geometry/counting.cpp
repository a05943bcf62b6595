#include "oncelook/counting.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace oncelook {
namespace {

// A centre must pass a line by this share of its box, so that a box that trembles on the line is
// not counted again and again.
constexpr float kCrossingMargin = 0.1F;
constexpr size_t kTalliesPerLine = 2;
constexpr size_t kTalliesPerZone = 3;

// Twice the area of the triangle. It is positive if `point` lies clockwise of the line on screen.
float turn_from(const Line& line, Point point) {
  return (line.to.x - line.from.x) * (point.y - line.from.y) -
         (line.to.y - line.from.y) * (point.x - line.from.x);
}

bool is_level(const Line& line) {
  return std::abs(line.to.x - line.from.x) >= std::abs(line.to.y - line.from.y);
}

// Positive below a level line, and to the right of an upright one.
float signed_distance(const Line& line, Point point) {
  const bool forward = is_level(line) ? line.to.x > line.from.x : line.to.y < line.from.y;
  return (forward ? 1.0F : -1.0F) * turn_from(line, point) /
         std::hypot(line.to.x - line.from.x, line.to.y - line.from.y);
}

bool zone_holds(const Zone& zone, Point point) {
  bool inside = false;
  for (size_t i = 0; i < zone.size(); ++i) {
    const Point a = zone[i];
    const Point b = zone[(i + 1) % zone.size()];
    if ((a.y > point.y) == (b.y > point.y)) continue;
    if (point.x < a.x + (point.y - a.y) / (b.y - a.y) * (b.x - a.x)) inside = !inside;
  }
  return inside;
}

void add_to_class(Tally& tally, int class_id, int64_t count) {
  if ((tally.by_class[class_id] += count) == 0) tally.by_class.erase(class_id);
}

}  // namespace

void Regions::check() const {
  const auto finite = [](Point point) { return std::isfinite(point.x) && std::isfinite(point.y); };
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].from == lines[i].to || !finite(lines[i].from) || !finite(lines[i].to)) {
      fail(ErrorCode::bad_argument, "Line {} needs two different points.", i + 1);
    }
  }
  for (size_t i = 0; i < zones.size(); ++i) {
    const Zone& zone = zones[i];
    bool has_area = false;
    for (size_t corner = 2; corner < zone.size(); ++corner) {
      has_area = has_area || turn_from({zone[0], zone[corner - 1]}, zone[corner]) != 0;
    }
    if (!has_area || !std::ranges::all_of(zone, finite)) {
      fail(ErrorCode::bad_argument, "Zone {} needs three or more corners, not all in a row.",
           i + 1);
    }
  }
}

int64_t Tally::total() const {
  int64_t sum = 0;
  for (const auto& [class_id, count] : by_class) sum += count;
  return sum;
}

Tallies count_objects(std::span<const Detection> detections, std::span<const Zone> zones) {
  Tallies tallies = {{"objects"}};
  for (const Detection& detection : detections) ++tallies[0].by_class[detection.class_id];
  for (const Zone& zone : zones) {
    tallies.push_back({fmt::format("zone {}", tallies.size())});
    for (const Detection& detection : detections) {
      if (zone_holds(zone, centre_of(detection.box))) ++tallies.back().by_class[detection.class_id];
    }
  }
  return tallies;
}

void add_tallies(Tallies& run, std::span<const Tally> source) {
  for (const Tally& tally : source) {
    if (tally.kind == Tally::Kind::present) continue;
    const auto same = std::ranges::find(run, tally.measure, &Tally::measure);
    if (same == run.end()) {
      run.push_back(tally);
    } else if (tally.kind == Tally::Kind::sum) {
      for (const auto& [class_id, count] : tally.by_class) add_to_class(*same, class_id, count);
    } else if (tally.total() > same->total()) {
      *same = tally;
    }
  }
}

TrackCounter::TrackCounter(Regions regions) : regions_(std::move(regions)), tallies_{{"objects"}} {
  regions_.check();
  for (size_t i = 0; i < regions_.lines.size(); ++i) {
    const bool level = is_level(regions_.lines[i]);
    tallies_.push_back({fmt::format("line {} {}", i + 1, level ? "down" : "right")});
    tallies_.push_back({fmt::format("line {} {}", i + 1, level ? "up" : "left")});
  }
  for (size_t i = 0; i < regions_.zones.size(); ++i) {
    tallies_.push_back({fmt::format("zone {}", i + 1), Tally::Kind::present});
    tallies_.push_back({fmt::format("zone {} peak", i + 1), Tally::Kind::peak});
    tallies_.push_back({fmt::format("zone {} visitors", i + 1)});
  }
}

void TrackCounter::count(Followed& object, size_t tally) {
  ++object.counted[tally];
  add_to_class(tallies_[tally], object.class_id, 1);
}

void TrackCounter::change_class(Followed& object, int class_id) {
  for (const auto& [tally, times] : object.counted) {
    add_to_class(tallies_[tally], object.class_id, -times);
    add_to_class(tallies_[tally], class_id, times);
  }
  object.class_id = class_id;
}

void TrackCounter::cross_lines(Followed& object, const Box& box) {
  const Point centre = centre_of(box);
  const float margin = kCrossingMargin * std::min(box.width(), box.height());
  for (size_t i = 0; i < regions_.lines.size(); ++i) {
    const Line& line = regions_.lines[i];
    const float distance = signed_distance(line, centre);
    if ((distance > 0) != (signed_distance(line, object.before[i]) > 0)) {
      if (std::abs(distance) < margin) continue;
      const Line path{object.before[i], centre};
      const bool between_the_ends = turn_from(path, line.from) * turn_from(path, line.to) <= 0;
      if (between_the_ends) count(object, 1 + kTalliesPerLine * i + (distance > 0 ? 0 : 1));
    }
    object.before[i] = centre;
  }
}

void TrackCounter::update(const Tracks& tracks) {
  if (tracks.ids.size() != tracks.detections.size()) {
    fail(ErrorCode::bad_argument, "{} boxes need as many identities, but there are {}.",
         tracks.detections.size(), tracks.ids.size());
  }
  for (const int id : tracks.ended) followed_.erase(id);
  for (size_t i = 0; i < tracks.ids.size(); ++i) {
    const Detection& detection = tracks.detections[i];
    Followed& object = followed_[tracks.ids[i]];
    if (object.class_id != detection.class_id) change_class(object, detection.class_id);
    if (object.counted.empty()) {
      object.before.assign(regions_.lines.size(), centre_of(detection.box));
      count(object, 0);
    }
    cross_lines(object, detection.box);
  }
  for (size_t zone = 0; zone < regions_.zones.size(); ++zone) {
    const size_t first = 1 + kTalliesPerLine * regions_.lines.size() + kTalliesPerZone * zone;
    Tally& present = tallies_[first];
    Tally& peak = tallies_[first + 1];
    const size_t visitors = first + 2;
    present.by_class.clear();
    for (size_t i = 0; i < tracks.ids.size(); ++i) {
      if (!zone_holds(regions_.zones[zone], centre_of(tracks.detections[i].box))) continue;
      Followed& object = followed_[tracks.ids[i]];
      ++present.by_class[object.class_id];
      if (!object.counted.contains(visitors)) count(object, visitors);
    }
    if (present.total() >= peak.total()) peak.by_class = present.by_class;
  }
}

}  // namespace oncelook
