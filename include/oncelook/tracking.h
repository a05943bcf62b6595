#pragma once

#include <memory>
#include <span>
#include <vector>

#include "oncelook/detection.h"

namespace oncelook {

struct TrackOptions {
  /// A box above this score may start a track or bring a lost one back. Weaker boxes only carry
  /// on a track that the last frame had, so give the tracker those above kWeakBoxConfidence too.
  float confidence = 0.25F;
  /// A track ends when so many updates in a row have missed it.
  int max_missed = 30;
};

inline constexpr float kWeakBoxConfidence = 0.1F;

/// The objects of one frame.
struct Tracks {
  /// The boxes that belong to a track, unchanged and in their order. The class is the one that the
  /// track has scored most for so far.
  Detections detections;
  /// One for each of `detections`, from 1. An identity is never used again.
  std::vector<int> ids;
  /// The tracks that ended with this frame.
  std::vector<int> ended;
};

/// Follows objects from frame to frame with ByteTrack (Zhang et al., ECCV 2022). Except in the
/// first frame, an object gets its identity the second time that it is seen.
class Tracker {
 public:
  explicit Tracker(const TrackOptions& options = {});
  Tracker(Tracker&&) noexcept;
  Tracker& operator=(Tracker&&) noexcept;
  ~Tracker();

  /// `detections` are best first. `frames` is the step from the last update: 2 if one was skipped.
  Tracks update(std::span<const Detection> detections, int frames = 1);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace oncelook
