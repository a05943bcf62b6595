#pragma once

#include "cpu/conv/packed_weights.h"
#include "cpu/conv/window_table.h"

namespace oncelook::cpu {

/// Any convolution of one group, as a product of its windows and its filters.
class DirectConvolution final : public CellConvolution {
 public:
  /// int16 needs an even number of channels.
  DirectConvolution(const ConvLayer& layer, bool int16, Packer& packer);

  void run(const ConvMaps& maps, Workers& workers) const override;
  void run_cells(const ConvMaps& maps, std::span<const int> cells, Worker& worker) const override;
  /// Computes `count` cells from `first` on, on the calling thread.
  void run_range(const ConvMaps& maps, int first, int count, Worker& worker) const;
  std::string name() const override;
  Work work(int height, int width) const override;

 private:
  class Block;

  int block_cells() const;
  void add_coarse(const ConvMaps& maps, int first, int column, Extent extent) const;
  void run_panel(const ConvMaps& maps, int first, int count, int panel, const Block& block) const;

  Window window_;
  int depth_;
  int filters_;
  // The windows that make one output cell: 4 with pooling.
  int members_;
  PackedWeights weights_;
  Epilogue epilogue_;
  std::vector<float> zeros_;
  int block_cells_;
};

}  // namespace oncelook::cpu
