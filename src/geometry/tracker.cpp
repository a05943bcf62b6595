#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "geometry/assignment.h"
#include "geometry/box_filter.h"
#include "geometry/overlap.h"
#include "oncelook/tracking.h"

namespace oncelook {

struct Track {
  BoxFilter filter;
  // 0 until the track is confirmed.
  int id = 0;
  int missed = 0;
  // Its detection in this frame, or -1.
  int seen_as = -1;
  int class_id = 0;
  std::map<int, double> votes;

  void vote(const Detection& detection) {
    const double score = votes[detection.class_id] += detection.confidence;
    if (score >= votes[class_id]) class_id = detection.class_id;
  }
};

namespace {

// The least overlap of a box with a track's prediction.
constexpr float kStrongBoxOverlap = 0.2F;
constexpr float kWeakBoxOverlap = 0.5F;
// NMS is per class, so one car may come as a car and as a truck. It gets one track.
constexpr float kSameObjectOverlap = 0.7F;
// A track may change its class, but prefers a box of its own.
constexpr float kOtherClassGain = 0.5F;
// An object that is hidden behind another must not take that one's box.
constexpr float kLostTrackGain = 0.75F;

// Gives the tracks that `takes_part` accepts a detection each, and removes those from `unclaimed`.
template <typename Predicate>
void associate(std::vector<Track>& tracks, Predicate takes_part,
               std::span<const Detection> detections, std::vector<int>& unclaimed,
               float least_overlap) {
  std::vector<Track*> rows;
  std::vector<float> gains;
  for (Track& track : tracks) {
    if (track.seen_as >= 0 || !takes_part(track)) continue;
    rows.push_back(&track);
    const Box predicted = track.filter.box();
    for (const int index : unclaimed) {
      const Detection& detection = detections[index];
      gains.push_back((iou(predicted, detection.box) - least_overlap) *
                      (detection.class_id == track.class_id ? 1 : kOtherClassGain) *
                      (track.missed == 0 ? 1 : kLostTrackGain));
    }
  }
  const std::vector<int> columns = best_assignment(gains, std::ssize(rows), std::ssize(unclaimed));
  for (size_t row = 0; row < rows.size(); ++row) {
    if (columns[row] >= 0) rows[row]->seen_as = std::exchange(unclaimed[columns[row]], -1);
  }
  std::erase(unclaimed, -1);
}

}  // namespace

struct Tracker::Impl {
  TrackOptions options;
  std::vector<Track> tracks;
  int last_id = 0;
  bool first_frame = true;

  // Returns the strong boxes that no track took.
  std::vector<int> match(std::span<const Detection> detections) {
    std::vector<int> strong;
    std::vector<int> weak;
    for (int i = 0; i < std::ssize(detections); ++i) {
      (detections[i].confidence > options.confidence ? strong : weak).push_back(i);
    }
    const auto confirmed = [](const Track& track) { return track.id != 0; };
    const auto just_seen = [](const Track& track) { return track.id != 0 && track.missed == 0; };
    const auto tentative = [](const Track& track) { return track.id == 0; };
    associate(tracks, confirmed, detections, strong, kStrongBoxOverlap);
    associate(tracks, just_seen, detections, weak, kWeakBoxOverlap);
    associate(tracks, tentative, detections, strong, kStrongBoxOverlap);
    return strong;
  }

  void start_track(std::span<const Detection> detections, int index) {
    const Detection& detection = detections[index];
    const bool followed = std::ranges::any_of(tracks, [&](const Track& track) {
      return track.seen_as >= 0 &&
             iou(detections[track.seen_as].box, detection.box) > kSameObjectOverlap;
    });
    if (followed) return;
    tracks.push_back(
        {.filter = BoxFilter(detection.box), .id = first_frame ? ++last_id : 0, .seen_as = index});
    tracks.back().vote(detection);
  }
};

Tracker::Tracker(const TrackOptions& options) : impl_(std::make_unique<Impl>()) {
  impl_->options = options;
}
Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

Tracks Tracker::update(std::span<const Detection> detections, int frames) {
  if (frames < 1) fail(ErrorCode::bad_argument, "A step of {} frames is not forward.", frames);
  std::vector<Track>& tracks = impl_->tracks;
  for (Track& track : tracks) {
    if (track.missed > 0) track.filter.hold_size();
    track.filter.predict(static_cast<float>(frames));
    track.seen_as = -1;
  }
  const std::vector<int> unclaimed = impl_->match(detections);

  Tracks result;
  for (Track& track : tracks) {
    track.missed = track.seen_as < 0 ? track.missed + 1 : 0;
    if (track.seen_as < 0) continue;
    track.filter.correct(detections[track.seen_as].box);
    track.vote(detections[track.seen_as]);
    if (track.id == 0) track.id = ++impl_->last_id;
  }
  std::erase_if(tracks, [&](const Track& track) {
    if (track.id == 0) return true;
    const bool ended = track.missed > 0 && track.missed >= impl_->options.max_missed;
    if (ended) result.ended.push_back(track.id);
    return ended;
  });
  for (const int index : unclaimed) impl_->start_track(detections, index);
  impl_->first_frame = false;

  std::vector<const Track*> track_of(detections.size());
  for (const Track& track : tracks) {
    if (track.id != 0 && track.seen_as >= 0) track_of[track.seen_as] = &track;
  }
  for (size_t i = 0; i < detections.size(); ++i) {
    if (track_of[i] == nullptr) continue;
    result.detections.push_back(
        {detections[i].box, detections[i].confidence, track_of[i]->class_id});
    result.ids.push_back(track_of[i]->id);
  }
  return result;
}

}  // namespace oncelook
