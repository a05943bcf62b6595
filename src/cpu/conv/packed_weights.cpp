#include "cpu/conv/packed_weights.h"

#include <algorithm>

namespace oncelook::cpu {
namespace {

// Writes some filters as [tap][channel][width], with zeros in the spare columns.
void transpose_filters(const ConvLayer& layer, int first, int count, int width, float* out) {
  const std::ptrdiff_t depth = layer.depth();
  const int taps = layer.window.taps();
  const int channels = layer.group_channels();
  const float* weights = layer.weights.values<float>().data() + first * depth;
  const float* factors = layer.factor.values<float>().data() + first;
  // Some channels at a time, so that both sides stay in the first-level cache.
  const int block = ceil_div(64, taps);
  for (int start = 0; start < channels; start += block) {
    const int end = std::min(channels, start + block);
    for (int filter = 0; filter < width; ++filter) {
      const float factor = filter < count ? factors[filter] : 0;
      const float* source = weights + std::min(filter, count - 1) * depth;
      for (int tap = 0; tap < taps; ++tap) {
        float* column = out + std::ptrdiff_t{tap} * channels * width + filter;
        for (std::ptrdiff_t channel = start; channel < end; ++channel) {
          column[channel * width] = source[channel * taps + tap] * factor;
        }
      }
    }
  }
}

}  // namespace

PanelLayout::PanelLayout(const ProductKernels& kernels, int columns)
    : lanes_(kernels.lanes), columns_(columns) {
  const int vectors = ceil_div(columns, lanes_);
  vectors_ = {vectors, ceil_div(vectors, kernels.panel_vectors)};
}

PackedWeights::PackedWeights(const ConvLayer& layer, const std::vector<Mix>& mixes, bool int16,
                             Packer& packer)
    : layout_(kernels_, layer.filters()),
      int16_(int16 ? int16_kernels() : nullptr),
      matrices_(std::max(1, static_cast<int>(mixes.size()))) {
  const int depth = mixes.empty() ? layer.depth() : layer.group_channels();
  panel_rows_ = int16 ? depth / 2 + 1 : depth;
  data_ = reinterpret_cast<float*>(packer.arena.allocate(bytes()));

  const ElementwiseKernels& elementwise = elementwise_kernels();
  packer.workers.run(layout_.count(), [&](int index, Worker& worker) {
    const int width = layout_.width(index);
    const auto [taps, mixed] = worker.scratch.carve<float, float>(
        size_t{1} * layer.depth() * width, mixes.empty() ? 0 : size_t{1} * depth * width);
    transpose_filters(layer, layout_.first_column(index), layout_.columns(index), width,
                      mixes.empty() && !int16 ? address(index, 0) : taps);
    for (int matrix = 0; matrix < matrices_; ++matrix) {
      if (!mixes.empty()) {
        elementwise.weighted_sum({taps, width}, layer.window.taps(), std::ptrdiff_t{depth} * width,
                                 mixes[matrix], {int16 ? mixed : address(index, matrix), width},
                                 {depth, width});
      }
      if (int16) {
        int16_->quantize_panel(mixes.empty() ? taps : mixed, depth, width, address(index, matrix));
      }
    }
  });
}

}  // namespace oncelook::cpu
