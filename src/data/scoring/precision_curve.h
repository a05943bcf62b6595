#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace oncelook {

/// The best precision at each recall or beyond, for one class in one trial.
class PrecisionCurve {
 public:
  /// `at_hits` holds the precision after each right detection, in order of rank.
  PrecisionCurve(std::vector<double> at_hits, int64_t labels)
      : best_(std::move(at_hits)), labels_(static_cast<double>(labels)) {
    std::partial_sum(best_.rbegin(), best_.rend(), best_.rbegin(),
                     [](double a, double b) { return std::max(a, b); });
  }

  double final_recall() const { return static_cast<double>(best_.size()) / labels_; }
  double area() const { return std::accumulate(best_.begin(), best_.end(), 0.0) / labels_; }

  /// The precision at recall 0, 1 / steps, ..., 1. The points are multiples of the rounded step,
  /// as in the reference programs, so a recall of exactly 0.7 falls short of its point.
  std::vector<double> sample(int steps) const {
    std::vector<double> precision(steps + 1);
    size_t hit = 0;
    for (int point = 0; point <= steps; ++point) {
      const double recall = point * (1.0 / steps);
      while (hit < best_.size() && static_cast<double>(hit + 1) / labels_ < recall) ++hit;
      if (hit < best_.size()) precision[point] = best_[hit];
    }
    return precision;
  }

  double sampled_mean(int steps) const {
    const std::vector<double> precision = sample(steps);
    return std::accumulate(precision.begin(), precision.end(), 0.0) / (steps + 1);
  }

 private:
  std::vector<double> best_;
  double labels_;
};

}  // namespace oncelook
