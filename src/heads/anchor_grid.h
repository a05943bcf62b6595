#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "heads/head.h"

// What the heads that predict from anchors on a grid have in common.
namespace oncelook {

struct Anchor {
  float width = 0;
  float height = 0;

  bool operator==(const Anchor&) const = default;
};

inline float sigmoid(float x) {
  return 1 / (1 + std::exp(-x));
}

/// A logit that every value whose sigmoid is above `probability` exceeds. It lies a little low, so
/// that rounding never drops a value, and comparing with it spares most exponentials.
inline float logit_floor(float probability) {
  const double low = std::fmin(probability, 1.0) * (1 - 1e-6);
  if (!(low > 0)) return -std::numeric_limits<float>::infinity();
  return static_cast<float>(std::log(low / (1 - low)) - 1e-5);
}

/// Consecutive channels of one cell.
struct Channels {
  const float* first;
  int64_t stride;

  float operator[](int64_t index) const { return first[index * stride]; }
  Channels from(int64_t index) const { return {first + index * stride, stride}; }

  /// The first of the largest of `count` values.
  int best(int count) const {
    int found = 0;
    float largest = *first;
    for (int index = 1; index < count; ++index) {
      if ((*this)[index] > largest) largest = (*this)[found = index];
    }
    return found;
  }

  /// The sum of e^(value - shift) over `count` values: a softmax's divisor.
  float sum_of_exponentials(int count, float shift) const {
    float sum = 0;
    for (int index = 0; index < count; ++index) sum += std::exp((*this)[index] - shift);
    return sum;
  }
};

/// A map's channels as one record for each anchor.
struct AnchorRecords {
  int anchors;
  int length;
  /// Where a record has its objectness.
  int objectness;

  Gate gate(int output, bool logits, std::vector<int> others = {}) const {
    Gate gate{output, {}, logits, std::move(others)};
    for (int anchor = 0; anchor < anchors; ++anchor) {
      gate.channels.push_back(anchor * length + objectness);
    }
    return gate;
  }

  /// Calls visit(column, row, anchor, record) wherever the stored objectness is above `floor`.
  template <typename Visit>
  void for_each_above(const TensorView& map, const DecodeRequest& request, float floor,
                      const Visit& visit) const {
    request.for_each_cell(map, [&](int column, int row) {
      const Channels cell{map.data + row * map.strides[2] + column * map.strides[3],
                          map.strides[1]};
      for (int anchor = 0; anchor < anchors; ++anchor) {
        const Channels record = cell.from(anchor * length);
        if (record[objectness] > floor) visit(column, row, anchor, record);
      }
    });
  }
};

}  // namespace oncelook
