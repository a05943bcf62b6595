#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "oncelook/evaluation.h"

namespace oncelook {

// A detection is judged in 41 trials: COCO's ten overlaps in each of four ranges of area, and
// VOC's.
inline constexpr int kOverlaps = 10;
inline constexpr int kRanges = 4;
inline constexpr int kVocTrial = kRanges * kOverlaps;
inline constexpr int kTrials = kVocTrial + 1;

/// No protocol counts a match below this IoU.
inline constexpr double kLeastOverlap = 0.5;

/// COCO looks at so many detections of one class in one picture.
inline constexpr int kCocoDetections = 100;

/// The ranges are all, small, medium and large, with both ends included.
inline bool in_range(double area, int range) {
  constexpr std::array<double, kRanges> kLow = {0, 0, 32 * 32, 96 * 96};
  constexpr std::array<double, kRanges> kHigh = {1e10, 32 * 32, 96 * 96, 1e10};
  return area >= kLow[range] && area <= kHigh[range];
}

/// How one detection fared, with a bit for each trial. Where neither bit is set it is ignored.
struct Outcome {
  double score;
  uint64_t right : kTrials;
  /// Among the detections of its class in its picture, up to kCocoDetections.
  uint64_t rank : 64 - kTrials;
  uint64_t wrong : kTrials;
  uint64_t class_id : 64 - kTrials;
};

/// Intersection over union or, against a crowd, over the detection's own area.
double overlap(const Region& detection, const Region& truth, bool crowd = false);

/// The outcome of every prediction, ordered by picture, then class, then falling score.
std::vector<Outcome> match_predictions(const Split& split, std::span<const Prediction> predictions,
                                       ThreadPool& pool);

}  // namespace oncelook
