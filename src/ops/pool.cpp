#include "ops/pool.h"

#include <limits>
#include <numeric>

namespace oncelook::ops {

void Pool::attributes(AttributeVisitor& visit) {
  window.visit(visit);
  visit("ceil_mode", ceil_mode);
  if (kind == Kind::average) visit("count_include_pad", count_include_pad);
}

Window Pool::resolved_window(const Shape& input) const {
  return window.resolve(input, window.kernel_shape, ceil_mode != 0);
}

TensorTypes Pool::infer(Operands in) const {
  const Shape& input = in.floats(0, 4).shape();
  return {{DType::f32, slid_shape(input, input[1], resolved_window(input))}};
}

void Pool::reference(Operands in, std::span<Tensor> out) const {
  const Shape& input = in[0].shape();
  const Window slide = resolved_window(input);
  // What ceil_mode adds is not padding, and never counts.
  const Window padded = window.resolve(input, window.kernel_shape);
  const auto reduce = [&](const float* map, int out_y, int out_x) {
    float largest = std::numeric_limits<float>::lowest();
    double sum = 0;
    int count = 0;
    for (int tap = 0; tap < slide.taps(); ++tap) {
      const int y = slide.y.source(out_y, tap / slide.x.size);
      const int x = slide.x.source(out_x, tap % slide.x.size);
      if (y >= 0 && y < input[2] && x >= 0 && x < input[3]) {
        largest = std::max(largest, map[y * input[3] + x]);
        sum += map[y * input[3] + x];
        ++count;
      } else if (count_include_pad != 0 && y < input[2] + padded.y.pad_after &&
                 x < input[3] + padded.x.pad_after) {
        ++count;
      }
    }
    return kind == Kind::max ? largest : static_cast<float>(sum / std::max(count, 1));
  };
  float* next = out[0].mutable_values<float>().data();
  for (int64_t map = 0; map < input[0] * input[1]; ++map) {
    const float* cells = in[0].values<float>().data() + map * input[2] * input[3];
    for (int y = 0; y < out[0].dim(2); ++y) {
      for (int x = 0; x < out[0].dim(3); ++x) *next++ = reduce(cells, y, x);
    }
  }
}

TensorTypes GlobalAveragePool::infer(Operands in) const {
  const Tensor& x = in.floats(0, 4);
  return {{DType::f32, {x.dim(0), x.dim(1), 1, 1}}};
}

void GlobalAveragePool::reference(Operands in, std::span<Tensor> out) const {
  const int64_t cells = in[0].dim(2) * in[0].dim(3);
  const float* map = in[0].values<float>().data();
  for (float& mean : out[0].mutable_values<float>()) {
    mean = static_cast<float>(std::accumulate(map, map + cells, 0.0) / static_cast<double>(cells));
    map += cells;
  }
}

}  // namespace oncelook::ops
