#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/activation.h"
#include "base/tensor.h"
#include "base/window.h"
#include "cpu/kernels/elementwise.h"
#include "cpu/workers.h"

namespace oncelook::cpu {

/// A FusedConv, without the size of its maps.
struct ConvLayer {
  Window window;
  int groups = 1;
  /// [filters][channels / groups][height][width]
  Tensor weights;
  Tensor factor;
  Tensor bias;
  Activation activation;
  bool pooled = false;
  /// Only a pointwise layer of one group can have a coarse addend.
  bool adds_coarse = false;
  /// Keeps panels to two vectors, so that a small map has tasks for many threads. The results are
  /// the same.
  bool narrow_panels = false;

  int filters() const { return static_cast<int>(weights.dim(0)); }
  int group_channels() const { return static_cast<int>(weights.dim(1)); }
  int depth() const { return group_channels() * window.taps(); }
  bool is_depthwise() const { return groups > 1 && groups == filters() && group_channels() == 1; }
  /// The layer that has only these filters, and one group.
  ConvLayer with_filters(std::span<const int> picked) const;
};

struct ConvMaps {
  Map in;
  Map out;
  /// Null where there is none.
  Pixels residual;
  Map coarse;
};

/// What a step asks of the machine at the least.
struct Work {
  double float_products = 0;
  double int16_products = 0;
  double bytes = 0;

  void operator+=(const Work& other) {
    float_products += other.float_products;
    int16_products += other.int16_products;
    bytes += other.bytes;
  }
};

/// Where packed weights go, and who packs them.
struct Packer {
  Arena& arena;
  Workers& workers;
};

/// What follows the sums of a convolution. Kernels add the bias and apply a slope themselves.
class Epilogue {
 public:
  explicit Epilogue(const ConvLayer& layer);

  /// Readable in whole vectors.
  const float* bias(int first_filter = 0) const { return bias_.data() + first_filter; }
  float slope() const { return slope_; }
  /// Applies any other activation, and adds the residual, while the pixels are still in cache.
  void finish(Pixels out, Pixels residual, Extent extent) const {
    if (residual.data != nullptr || !rest_.is_linear()) {
      kernels_.activate(rest_, out, residual, out, extent);
    }
  }
  const ElementwiseKernels& kernels() const { return kernels_; }

 private:
  const ElementwiseKernels& kernels_ = elementwise_kernels();
  std::vector<float> bias_;
  float slope_ = 1;
  Activation rest_;
};

/// One layer with its weights packed for one algorithm. It serves maps of any size, and its
/// results do not depend on the number of threads.
class Convolution {
 public:
  virtual ~Convolution() = default;

  virtual void run(const ConvMaps& maps, Workers& workers) const = 0;
  virtual std::string name() const = 0;
  /// For an output of this size. It leaves out the maps' own bytes.
  virtual Work work(int height, int width) const = 0;
};

/// A convolution that can also compute a part of its output. It must not be pooled for that.
class CellConvolution : public Convolution {
 public:
  /// Computes these cells, which are in rising order, on the calling thread.
  virtual void run_cells(const ConvMaps& maps, std::span<const int> cells,
                         Worker& worker) const = 0;
};

/// Calls visit(index, cell, count) for each run of neighbours in a row, where cells[index] = cell.
template <typename Visit>
void for_each_run(std::span<const int> cells, int width, const Visit& visit) {
  for (int index = 0, count = 0; index < std::ssize(cells); index += count) {
    const int cell = cells[index];
    const int most = std::min(static_cast<int>(cells.size()) - index, width - cell % width);
    for (count = 1; count < most && cells[index + count] == cell + count;) ++count;
    visit(index, cell, count);
  }
}

}  // namespace oncelook::cpu
