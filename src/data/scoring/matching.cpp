#include "data/scoring/matching.h"

#include <algorithm>
#include <tuple>

#include "data/scoring/buckets.h"

namespace oncelook {
namespace {

// As NumPy's linspace computes them, which makes the ninth 0.8999999999999999.
constexpr std::array<double, kOverlaps> kOverlapThresholds = [] {
  std::array<double, kOverlaps> thresholds{};
  for (int i = 0; i < kOverlaps; ++i) thresholds[i] = i * ((0.95 - 0.5) / 9) + 0.5;
  thresholds.back() = 0.95;
  return thresholds;
}();

constexpr uint64_t trial_bit(int trial) {
  return uint64_t{1} << trial;
}

/// Matches the detections of one class in one picture, which arrive best first.
class Matcher {
 public:
  void start(std::span<const Label> labels, int class_id) {
    rank_ = 0;
    truths_.clear();
    for (const Label& label : labels) {
      if (label.class_id == class_id) truths_.push_back({&label, 0});
    }
  }

  Outcome judge(const Prediction& detection) {
    right_ = wrong_ = 0;
    judge_as_voc(detection.box);
    if (rank_ < kCocoDetections) judge_as_coco(detection.box);
    const Outcome outcome{detection.score, right_, rank_, wrong_,
                          static_cast<uint64_t>(detection.class_id)};
    if (rank_ < kCocoDetections) ++rank_;
    return outcome;
  }

 private:
  struct Truth {
    const Label* label;
    /// The trials in which a better detection has it.
    uint64_t taken;
  };
  struct Candidate {
    Truth* truth;
    double overlap;
  };

  void judge_as_voc(const Region& box) {
    Candidate best{nullptr, 0};
    for (Truth& truth : truths_) {
      const double iou = overlap(box, truth.label->box);
      if (iou >= kLeastOverlap && iou > best.overlap) best = {&truth, iou};
    }
    constexpr uint64_t kBit = trial_bit(kVocTrial);
    if (best.truth == nullptr || (best.truth->taken & kBit) != 0) {
      wrong_ |= kBit;
    } else if (!best.truth->label->ignored) {
      right_ |= kBit;
      best.truth->taken |= kBit;
    }
  }

  void judge_as_coco(const Region& box) {
    candidates_.clear();
    for (Truth& truth : truths_) {
      const double iou = overlap(box, truth.label->box, truth.label->ignored);
      if (iou >= kLeastOverlap) candidates_.push_back({&truth, iou});
    }
    for (int range = 0; range < kRanges; ++range) {
      uint64_t unmatched = (trial_bit(kOverlaps) - 1) << (range * kOverlaps);
      for (int step = 0; step < kOverlaps && !candidates_.empty(); ++step) {
        if (claim(range, step)) unmatched &= ~trial_bit(range * kOverlaps + step);
      }
      if (in_range(box.area(), range)) wrong_ |= unmatched;
    }
  }

  /// Takes the best free truth: one that counts before one that does not, and the later of equals.
  bool claim(int range, int step) {
    const uint64_t bit = trial_bit(range * kOverlaps + step);
    Truth* best = nullptr;
    std::pair best_merit(false, 0.0);
    for (const auto [truth, iou] : candidates_) {
      if (iou < kOverlapThresholds[step] || (truth->taken & bit) != 0) continue;
      const std::pair merit(!truth->label->ignored && in_range(truth->label->area, range), iou);
      if (merit >= best_merit) {
        best = truth;
        best_merit = merit;
      }
    }
    if (best == nullptr) return false;
    if (!best->label->ignored) best->taken |= bit;
    if (best_merit.first) right_ |= bit;
    return true;
  }

  std::vector<Truth> truths_;
  std::vector<Candidate> candidates_;
  uint64_t rank_ = 0;
  uint64_t right_ = 0;
  uint64_t wrong_ = 0;
};

}  // namespace

double overlap(const Region& detection, const Region& truth, bool crowd) {
  const double width =
      std::min(detection.right(), truth.right()) - std::max(detection.left, truth.left);
  const double height =
      std::min(detection.bottom(), truth.bottom()) - std::max(detection.top, truth.top);
  if (width <= 0 || height <= 0) return 0;
  const double common = width * height;
  return common / (crowd ? detection.area() : detection.area() + truth.area() - common);
}

std::vector<Outcome> match_predictions(const Split& split, std::span<const Prediction> predictions,
                                       ThreadPool& pool) {
  Buckets by_picture(predictions.size(), split.samples.size(),
                     [&](size_t i) { return predictions[i].sample; });
  std::vector<Outcome> outcomes(predictions.size());
  pool.run(static_cast<int>(split.samples.size()), [&](int picture, int) {
    const std::span<uint32_t> order = by_picture[picture];
    std::ranges::sort(order, {}, [&](uint32_t i) {
      return std::tuple(predictions[i].class_id, -predictions[i].score, i);
    });
    Matcher matcher;
    int class_id = -1;
    size_t next = by_picture.start(picture);
    for (const uint32_t i : order) {
      if (predictions[i].class_id != class_id) {
        class_id = predictions[i].class_id;
        matcher.start(split.samples[picture].labels, class_id);
      }
      outcomes[next++] = matcher.judge(predictions[i]);
    }
  });
  return outcomes;
}

}  // namespace oncelook
