#pragma once

#include <algorithm>
#include <array>

#include "geometry/overlap.h"

namespace oncelook {

/// A Kalman filter for a box at constant velocity. The noises of centre, width and height are
/// independent, so it falls into four filters of a value and its rate.
class BoxFilter {
 public:
  explicit BoxFilter(const Box& box) {
    const std::array<float, 4> values = measure(box);
    for (size_t i = 0; i < 4; ++i) axes_[i].value = values[i];
    for (size_t i = 0; i < 4; ++i) {
      axes_[i].value_variance = variance(i, 2 * kValueNoise);
      axes_[i].rate_variance = variance(i, 10 * kRateNoise);
    }
  }

  Box box() const { return box_around(axes_[0].value, axes_[1].value, side(0), side(1)); }

  void predict(float frames) {
    for (size_t i = 0; i < 4; ++i) {
      Axis& axis = axes_[i];
      axis.value_variance +=
          frames * (2 * axis.covariance + frames * axis.rate_variance + variance(i, kValueNoise));
      axis.covariance += frames * axis.rate_variance;
      axis.rate_variance += frames * variance(i, kRateNoise);
      axis.value += frames * axis.rate;
    }
  }

  void correct(const Box& box) {
    const std::array<float, 4> values = measure(box);
    for (size_t i = 0; i < 4; ++i) {
      Axis& axis = axes_[i];
      const float spread = axis.value_variance + variance(i, kValueNoise);
      const float value_gain = axis.value_variance / spread;
      const float rate_gain = axis.covariance / spread;
      const float surprise = values[i] - axis.value;
      axis.value += value_gain * surprise;
      axis.rate += rate_gain * surprise;
      axis.rate_variance -= rate_gain * axis.covariance;
      axis.covariance *= 1 - value_gain;
      axis.value_variance *= 1 - value_gain;
    }
  }

  /// A box shrinks as its object goes behind something, and must not go on shrinking there.
  void hold_size() { axes_[2].rate = axes_[3].rate = 0; }

 private:
  // Standard deviations in one frame, as shares of the box's side.
  static constexpr float kValueNoise = 1.0F / 20;
  static constexpr float kRateNoise = 1.0F / 160;

  struct Axis {
    float value = 0;
    float rate = 0;
    float value_variance = 0;
    float covariance = 0;
    float rate_variance = 0;
  };

  static std::array<float, 4> measure(const Box& box) {
    return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, box.width(), box.height()};
  }
  float side(size_t axis) const { return std::max(1.0F, axes_[2 + axis % 2].value); }
  float variance(size_t axis, float share) const { return side(axis) * share * side(axis) * share; }

  std::array<Axis, 4> axes_;
};

}  // namespace oncelook
