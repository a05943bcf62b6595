#include "cpu/conv/packed_weights.h"

#include <algorithm>

namespace oncelook::cpu {

PanelLayout::PanelLayout(const ProductKernels& kernels, int columns, bool narrow)
    : lanes_(kernels.lanes),
      columns_(columns),
      vectors_(ceil_div(columns, lanes_),
               ceil_div(columns, lanes_ * (narrow ? 2 : kernels.panel_vectors))) {}

PackedWeights::PackedWeights(const ConvLayer& layer, const std::vector<Mix>& mixes, bool int16,
                             Packer& packer)
    : layout_(kernels_, layer.filters(), layer.narrow_panels),
      int16_(int16 ? int16_kernels() : nullptr),
      matrices_(std::max(1, static_cast<int>(mixes.size()))) {
  const int depth = mixes.empty() ? layer.depth() : layer.group_channels();
  panel_rows_ = int16 ? depth / 2 + 1 : depth;
  data_ = reinterpret_cast<float*>(packer.arena.allocate(bytes()));

  const ElementwiseKernels& elementwise = elementwise_kernels();
  const int taps = layer.window.taps();
  const int channels = layer.group_channels();
  packer.workers.run(layout_.count(), [&](int index, Worker& worker) {
    const std::ptrdiff_t first = layout_.first_column(index);
    const int width = layout_.width(index);
    // The filters are columns of `stored` in the file's order, which is [channel][tap].
    const auto [stored, floats] = worker.scratch.carve<float, float>(
        size_t{1} * layer.depth() * width, int16 ? size_t{1} * depth * width : 0);
    kernels_.transpose({layer.weights.values<float>().data() + first * layer.depth(),
                        std::ptrdiff_t{4} * layer.depth(), layer.depth()},
                       layout_.columns(index), layer.factor.values<float>().data() + first, stored);
    const Pixels by_channel{stored, std::ptrdiff_t{taps} * width};
    for (int matrix = 0; matrix < matrices_; ++matrix) {
      const Pixels rows{int16 ? floats : address(index, matrix), width};
      if (mixes.empty()) {
        for (int tap = 0; tap < taps; ++tap) {
          elementwise.copy(by_channel.from(0, tap * width), rows.from(tap * channels),
                           {channels, width});
        }
      } else {
        elementwise.weighted_sum(by_channel, taps, width, mixes[matrix], rows, {channels, width});
      }
      if (int16) int16_->quantize_panel(floats, depth, width, address(index, matrix));
    }
  });
}

}  // namespace oncelook::cpu
