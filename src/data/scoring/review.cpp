#include "data/scoring/review.h"

#include <algorithm>

#include "data/scoring/matching.h"

namespace oncelook {
namespace {

/// Gives the detection to the free label that it overlaps most. Returns whether there was one.
bool take_label(std::span<Pairing> labels, const Prediction& detection, bool same_class) {
  Pairing* best = nullptr;
  double best_overlap = kLeastOverlap;
  for (Pairing& pairing : labels) {
    if (pairing.detection != nullptr) continue;
    if ((pairing.label->class_id == detection.class_id) != same_class) continue;
    const double iou = overlap(detection.box, pairing.label->box);
    if (iou < best_overlap) continue;
    best = &pairing;
    best_overlap = iou;
  }
  if (best != nullptr) best->detection = &detection;
  return best != nullptr;
}

std::vector<Pairing> review_picture(const Sample& sample,
                                    std::vector<const Prediction*> detections) {
  std::ranges::stable_sort(detections, std::greater(), &Prediction::score);
  std::vector<Pairing> pairings;
  for (const Label& label : sample.labels) {
    if (!label.ignored) pairings.push_back({&label});
  }
  std::vector<const Prediction*> unpaired;
  for (const Prediction* detection : detections) {
    if (take_label(pairings, *detection, true)) continue;
    const bool excused = std::ranges::any_of(sample.labels, [&](const Label& label) {
      return label.ignored && label.class_id == detection->class_id &&
             overlap(detection->box, label.box, true) >= kLeastOverlap;
    });
    if (!excused) unpaired.push_back(detection);
  }
  const size_t labels = pairings.size();
  for (const Prediction* detection : unpaired) {
    if (!take_label(std::span(pairings).first(labels), *detection, false)) {
      pairings.push_back({nullptr, detection});
    }
  }
  return pairings;
}

}  // namespace

std::vector<std::vector<Pairing>> review_pictures(const Split& split,
                                                  std::span<const Prediction> predictions,
                                                  double confidence) {
  std::vector<std::vector<const Prediction*>> detections(split.samples.size());
  for (const Prediction& one : predictions) {
    if (one.score > confidence) detections.at(one.sample).push_back(&one);
  }
  std::vector<std::vector<Pairing>> reviews(split.samples.size());
  for (size_t i = 0; i < reviews.size(); ++i) {
    reviews[i] = review_picture(split.samples[i], std::move(detections[i]));
  }
  return reviews;
}

}  // namespace oncelook
