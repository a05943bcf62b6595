#pragma once

#include "cpu/conv/convolution.h"
#include "cpu/kernels/depthwise.h"

namespace oncelook::cpu {

/// A convolution with one filter for each channel.
class DepthwiseConvolution final : public CellConvolution {
 public:
  DepthwiseConvolution(const ConvLayer& layer, Packer& packer);

  void run(const ConvMaps& maps, Workers& workers) const override;
  void run_cells(const ConvMaps& maps, std::span<const int> cells, Worker& worker) const override;
  std::string name() const override { return "depthwise fp32"; }
  Work work(int height, int width) const override;

  const Window& window() const { return window_; }
  /// Computes `count` cells of row `y` from `x` on. Row r of the input lies in row r % `ring` of
  /// the memory of `in`, so that a few rows can stand for a whole map.
  void run_row(const Map& in, int ring, int y, int x, int count, Pixels out, Pixels residual,
               Worker& worker) const;

 private:
  Window window_;
  int channels_;
  DepthwiseKernel kernel_;
  Epilogue epilogue_;
  std::ptrdiff_t weight_stride_;
  float* weights_;
};

}  // namespace oncelook::cpu
