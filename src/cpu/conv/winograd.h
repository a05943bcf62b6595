#pragma once

#include "cpu/conv/packed_weights.h"
#include "cpu/kernels/winograd.h"

namespace oncelook::cpu {

/// A 3x3 convolution of one group by Winograd's minimal filtering. A block of tiles goes through
/// the input transform, the products and the output transform while it is in cache.
class WinogradConvolution final : public Convolution {
 public:
  static bool suits(const ConvLayer& layer, const WinogradScheme& scheme);

  /// `scheme` is an index into kWinogradSchemes. int16 needs an even number of channels.
  WinogradConvolution(const ConvLayer& layer, int scheme, bool int16, Packer& packer);

  void run(const ConvMaps& maps, Workers& workers) const override;
  std::string name() const override;
  Work work(int height, int width) const override;

 private:
  class Block;

  int products() const { return scheme_.span() * scheme_.span(); }
  /// Along an axis of the output, which is pooled already.
  int tiles(int extent) const { return ceil_div(extent * (pooled_ ? 2 : 1), scheme_.outputs); }
  int block_tiles() const;

  WinogradScheme scheme_;
  const WinogradKernels& transforms_;
  Window window_;
  int channels_;
  int filters_;
  bool pooled_;
  PackedWeights weights_;
  Epilogue epilogue_;
};

}  // namespace oncelook::cpu
