#include "cpu/conv/direct.h"

#include <algorithm>

namespace oncelook::cpu {

// The left operand for some output cells, in a worker's scratch memory.
class DirectConvolution::Block {
 public:
  Block(const DirectConvolution& conv, const Map& in, int cells, Worker& worker)
      : conv_(conv), table_(conv.window_, in, conv.zeros_.data()), rows_(table_.rows()) {
    const size_t count = size_t{1} * cells * conv.members_;
    const bool int16 = conv.weights_.is_int16();
    quantized_.stride = int16 ? quantized_stride(rows_.segments, rows_.words) : 0;
    const void** pointers = nullptr;
    float* patches = nullptr;
    std::tie(sums_, quantized_.scales, quantized_.data, pointers, patches) =
        worker.scratch.carve<float, float, int16_t, const void*, float>(
            count * conv.weights_.layout().widest(), count, count * quantized_.stride,
            count * rows_.segments, count * conv.depth_);
    count_ = static_cast<int>(count);
    table_.reset(count_, pointers, patches);
    rows_ = table_.rows();
  }

  // Takes the cells from `first` on. If `prepared`, the scratch memory holds them already.
  void take_range(const ConvMaps& maps, int first, bool prepared) {
    const int end = first + count_ / conv_.members_;
    if (conv_.window_.is_pointwise() && conv_.members_ == 1) {
      rows_ = {maps.in.pixels[first], maps.in.pixels.stride * 4, conv_.depth_};
    } else if (!prepared) {
      const int step = conv_.members_ == 1 ? 1 : 2;
      const int width = maps.out.width;
      for (int member = 0; member < conv_.members_; ++member) {
        for (int cell = first, count = 0; cell < end; cell += count) {
          count = std::min(end - cell, width - cell % width);
          table_.add(cell / width * step + member / 2, cell % width * step + member % 2, count,
                     step);
        }
      }
    }
    quantize(prepared);
  }

  void take_cells(std::span<const int> cells, int width) {
    for_each_run(cells, width, [&](int /*index*/, int cell, int count) {
      table_.add(cell / width, cell % width, count);
    });
    quantize(false);
  }

  // Room for the results of one panel.
  Pixels sums() const { return {sums_, conv_.weights_.layout().widest()}; }

  void multiply(int panel, Pixels out) const {
    const PackedWeights& weights = conv_.weights_;
    const bool last = panel + 1 == weights.layout().count();
    weights.multiply({rows_, count_, weights.panel(panel),
                      conv_.epilogue_.bias(weights.layout().first_column(panel)),
                      conv_.epilogue_.slope(), out.data, out.stride,
                      last ? nullptr : weights.panel(panel + 1).data});
  }

 private:
  void quantize(bool prepared) {
    if (!conv_.weights_.is_int16()) return;
    if (!prepared) conv_.weights_.quantize(rows_, count_, quantized_);
    rows_ = {quantized_.data, quantized_.stride * 2, conv_.depth_ / 2};
    rows_.scales = quantized_.scales;
  }

  const DirectConvolution& conv_;
  WindowTable table_;
  Rows rows_;
  int count_ = 0;
  QuantizedRows quantized_;
  float* sums_ = nullptr;
};

DirectConvolution::DirectConvolution(const ConvLayer& layer, bool int16, Packer& packer)
    : window_(layer.window),
      depth_(layer.depth()),
      filters_(layer.filters()),
      members_(layer.pooled ? 4 : 1),
      weights_(layer, {}, int16, packer),
      epilogue_(layer),
      zeros_(size_t{1} * layer.window.x.size * layer.group_channels()),
      block_cells_(block_cells()) {}

int DirectConvolution::block_cells() const {
  // Thin layers keep a block in the first-level cache. Weights that overflow the second are read
  // again for each block, so there the blocks are as large as it holds.
  const size_t row_bytes =
      size_t{1} * depth_ * (weights_.is_int16() ? 2 : 4) + weights_.layout().widest() * 4;
  const size_t budget = weights_.stay_in_cache() ? 24 << 10 : core_cache_bytes() / 2;
  return std::max(2, static_cast<int>(budget / row_bytes / 24)) * 24 / members_;
}

void DirectConvolution::add_coarse(const ConvMaps& maps, int first, int column,
                                   Extent extent) const {
  const int width = maps.out.width;
  for (int cell = first, count = 0; cell < first + extent.count; cell += count) {
    count = std::min(first + extent.count - cell, width - cell % width);
    // Every other cell of a row reads the coarse row in order.
    for (int offset = 0; offset < std::min(count, 2); ++offset) {
      const Pixels out{maps.out.pixels[cell + offset] + column, 2 * maps.out.pixels.stride};
      epilogue_.kernels().combine(
          Combine::add, out, maps.coarse.at(cell / width / 2, (cell % width + offset) / 2, column),
          out, {(count - offset + 1) / 2, extent.channels});
    }
  }
}

void DirectConvolution::run_panel(const ConvMaps& maps, int first, int count, int panel,
                                  const Block& block) const {
  const int column = weights_.layout().first_column(panel);
  const Pixels out = maps.out.pixels.from(first, column);
  const Extent extent{count, weights_.layout().columns(panel)};
  if (members_ == 1) {
    block.multiply(panel, out);
    if (maps.coarse.pixels.data != nullptr) add_coarse(maps, first, column, extent);
    epilogue_.finish(out, maps.residual.from(first, column), extent);
  } else {
    block.multiply(panel, block.sums());
    epilogue_.kernels().maximum(block.sums(), members_, count * block.sums().stride, out, extent);
  }
}

void DirectConvolution::run(const ConvMaps& maps, Workers& workers) const {
  const int panels = weights_.layout().count();
  const Blocks blocks =
      weights_.split_rows(maps.out.cells(), 8 / members_, block_cells_, workers.threads());
  // With many blocks, no thread needs to share one.
  const int parts = blocks.count() >= 8 * workers.threads() ? 1 : panels;
  const Blocks shares{panels, parts};
  workers.run(blocks.count() * parts, [&](int task, Worker& worker) {
    const int index = task / parts;
    const int first = blocks.first(index);
    const int count = blocks.size(index);
    Block block(*this, maps.in, count, worker);
    block.take_range(maps, first, std::exchange(worker.prepared, index) == index);
    for (int panel = shares.first(task % parts); panel < shares.first(task % parts + 1); ++panel) {
      run_panel(maps, first, count, panel, block);
    }
  });
}

void DirectConvolution::run_range(const ConvMaps& maps, int first, int count,
                                  Worker& worker) const {
  const Blocks blocks{count, ceil_div(count, block_cells_)};
  for (int index = 0; index < blocks.count(); ++index) {
    Block block(*this, maps.in, blocks.size(index), worker);
    block.take_range(maps, first + blocks.first(index), false);
    for (int panel = 0; panel < weights_.layout().count(); ++panel) {
      run_panel(maps, first + blocks.first(index), blocks.size(index), panel, block);
    }
  }
}

void DirectConvolution::run_cells(const ConvMaps& maps, std::span<const int> cells,
                                  Worker& worker) const {
  Block block(*this, maps.in, static_cast<int>(cells.size()), worker);
  block.take_cells(cells, maps.out.width);
  for (int panel = 0; panel < weights_.layout().count(); ++panel) {
    block.multiply(panel, block.sums());
    const int column = weights_.layout().first_column(panel);
    for_each_run(cells, maps.out.width, [&](int index, int cell, int count) {
      const Pixels out = maps.out.pixels.from(cell, column);
      const Extent extent{count, weights_.layout().columns(panel)};
      epilogue_.kernels().copy(block.sums().from(index), out, extent);
      epilogue_.finish(out, maps.residual.from(cell, column), extent);
    });
  }
}

std::string DirectConvolution::name() const {
  return std::string(window_.is_pointwise() ? "pointwise" : "direct") +
         (weights_.is_int16() ? " int16" : " fp32");
}

Work DirectConvolution::work(int height, int width) const {
  return weights_.work(1.0 * height * width * members_ * depth_ * filters_);
}

}  // namespace oncelook::cpu
