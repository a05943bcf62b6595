#include "cpu/conv/window_table.h"

#include <algorithm>

namespace oncelook::cpu {

WindowTable::WindowTable(const Window& window, const Map& in, const float* zeros)
    : window_(window),
      in_(in),
      zeros_(zeros),
      segment_taps_(in.pixels.stride == in.channels && window.x.dilation == 1 ? window.x.size : 1),
      rows_{.words = segment_taps_ * in.channels, .segments = window.taps() / segment_taps_} {}

void WindowTable::reset(int count, const void** pointers, float* patches) {
  rows_.table = next_ = pointers;
  rows_.pitch = count;
  patches_ = patches;
}

// A segment that hangs over the side of the map.
const float* WindowTable::edge_segment(int source_y, int source_x) {
  const int first = std::max(source_x, 0);
  const int end = std::min(source_x + segment_taps_, in_.width);
  if (first >= end) return zeros_;
  float* patch = patches_;
  patches_ = std::fill_n(patch, rows_.words, 0.0F);
  std::copy_n(in_.at(source_y, first).data, (end - first) * in_.channels,
              patch + (first - source_x) * in_.channels);
  return patch;
}

void WindowTable::add(int y, int x, int count, int step) {
  const int advance = step * window_.x.stride;
  const void** segment = next_;
  next_ += count;
  for (int row = 0; row < window_.y.size; ++row) {
    const int source_y = window_.y.source(y, row);
    for (int tap = 0; tap < window_.x.size; tap += segment_taps_, segment += rows_.pitch) {
      if (source_y < 0 || source_y >= in_.height) {
        std::fill_n(segment, count, zeros_);
        continue;
      }
      const int left = window_.x.source(x, tap);
      int first = 0;
      int end = count;
      for (; first < end && left + first * advance < 0; ++first) {
        segment[first] = edge_segment(source_y, left + first * advance);
      }
      for (; end > first && left + (end - 1) * advance + segment_taps_ > in_.width; --end) {
        segment[end - 1] = edge_segment(source_y, left + (end - 1) * advance);
      }
      const float* const line = in_.at(source_y).data;
      const std::ptrdiff_t pitch = advance * in_.pixels.stride;
      std::ptrdiff_t offset = (left + first * advance) * in_.pixels.stride;
      ONCELOOK_UNROLL for (int i = first; i < end; ++i, offset += pitch) segment[i] = line + offset;
    }
  }
}

}  // namespace oncelook::cpu
