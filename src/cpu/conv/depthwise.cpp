#include "cpu/conv/depthwise.h"

#include <algorithm>

namespace oncelook::cpu {

DepthwiseConvolution::DepthwiseConvolution(const ConvLayer& layer, Packer& packer)
    : window_(layer.window),
      channels_(layer.filters()),
      kernel_(depthwise_kernel(layer.window)),
      epilogue_(layer),
      weight_stride_(round_up<std::ptrdiff_t>(channels_, kCacheLine / sizeof(float))) {
  const int taps = window_.taps();
  weights_ = reinterpret_cast<float*>(packer.arena.allocate(taps * weight_stride_ * sizeof(float)));
  std::fill_n(weights_, taps * weight_stride_, 0.0F);
  const std::span<const float> weights = layer.weights.values<float>();
  for (int channel = 0; channel < channels_; ++channel) {
    for (int tap = 0; tap < taps; ++tap) {
      weights_[tap * weight_stride_ + channel] =
          weights[channel * taps + tap] * layer.factor.values<float>()[channel];
    }
  }
}

void DepthwiseConvolution::run_row(const Map& in, int ring, int y, int x, int count, Pixels out,
                                   Pixels residual, Worker& worker) const {
  const auto [rows] = worker.scratch.carve<const float*>(window_.y.size);
  int above = 0;
  int inside = 0;
  for (int tap = 0; tap < window_.y.size; ++tap) {
    const int source = window_.y.source(y, tap);
    if (source < 0) {
      ++above;
    } else if (source < in.height) {
      rows[inside++] = in.at(source % ring).data;
    }
  }
  kernel_({.rows = rows,
           .row_count = inside,
           .in_stride = in.pixels.stride,
           .in_width = in.width,
           .channels = channels_,
           .window = window_.x,
           .weights = weights_ + above * window_.x.size * weight_stride_,
           .weight_stride = weight_stride_,
           .bias = epilogue_.bias(),
           .slope = epilogue_.slope(),
           .first = x,
           .count = count,
           .out = out});
  epilogue_.finish(out, residual, {count, channels_});
}

void DepthwiseConvolution::run(const ConvMaps& maps, Workers& workers) const {
  const int width = maps.out.width;
  workers.run_ranges(maps.out.height, sizeof(float) * width * channels_,
                     [&](int first, int count, Worker& worker) {
                       for (int y = first; y < first + count; ++y) {
                         run_row(maps.in, maps.in.height, y, 0, width, maps.out.at(y),
                                 maps.residual.from(y * width), worker);
                       }
                     });
}

void DepthwiseConvolution::run_cells(const ConvMaps& maps, std::span<const int> cells,
                                     Worker& worker) const {
  const int width = maps.out.width;
  for_each_run(cells, width, [&](int /*index*/, int cell, int count) {
    run_row(maps.in, maps.in.height, cell / width, cell % width, count, maps.out.pixels.from(cell),
            maps.residual.from(cell), worker);
  });
}

Work DepthwiseConvolution::work(int height, int width) const {
  const double weights = 1.0 * window_.taps() * channels_;
  return {.float_products = weights * height * width, .bytes = weights * sizeof(float)};
}

}  // namespace oncelook::cpu
