#pragma once

#include <vector>

#include "cpu/conv/convolution.h"
#include "cpu/kernels/product.h"

namespace oncelook::cpu {

/// Columns in panels of nearly equal width.
class PanelLayout {
 public:
  PanelLayout(const ProductKernels& kernels, int columns, bool narrow = false);

  int count() const { return vectors_.count(); }
  int first_column(int panel) const { return vectors_.first(panel) * lanes_; }
  int columns(int panel) const { return std::min(width(panel), columns_ - first_column(panel)); }
  /// In whole vectors.
  int width(int panel) const { return vectors_.size(panel) * lanes_; }
  int widest() const { return vectors_.largest() * lanes_; }
  int total_width() const { return first_column(count()); }

 private:
  int lanes_;
  int columns_;
  Blocks vectors_;
};

/// A layer's weights, times their factors, as right operands of products.
class PackedWeights {
 public:
  /// A coefficient for each tap of the window.
  using Mix = std::vector<float>;

  /// With no mixes there is one matrix, whose depth is [tap][channel]. Otherwise there is one for
  /// each mix of the taps, whose depth is the channels. For int16 the depth must be even.
  PackedWeights(const ConvLayer& layer, const std::vector<Mix>& mixes, bool int16, Packer& packer);

  const ProductKernels& kernels() const { return kernels_; }
  const PanelLayout& layout() const { return layout_; }
  bool is_int16() const { return int16_ != nullptr; }
  size_t bytes() const { return size_t{4} * layout_.total_width() * matrices_ * panel_rows_; }
  Panel panel(int index, int matrix = 0) const {
    return {address(index, matrix), layout_.columns(index)};
  }

  /// Otherwise they are read again from further away for each block of rows.
  bool stay_in_cache() const { return bytes() <= core_cache_bytes() / 2; }
  /// Blocks of rows, each of which is a task for every panel. Where it costs nothing, each thread
  /// gets whole blocks, so that it meets its own rows again in the next layer.
  Blocks split_rows(int rows, int least, int most, int threads) const {
    const bool by_rows = stay_in_cache() && rows >= 2 * least * threads;
    return split_for_threads(rows, least, most, by_rows ? 1 : layout_.count(), threads);
  }

  void multiply(const Product& product) const {
    (is_int16() ? int16_->multiply : kernels_.multiply)(product);
  }
  void quantize(const Rows& rows, int count, const QuantizedRows& out) const {
    int16_->quantize_rows(rows, count, out);
  }
  Work work(double products) const {
    return {is_int16() ? 0 : products, is_int16() ? products : 0, static_cast<double>(bytes())};
  }

 private:
  float* address(int index, int matrix) const {
    const size_t before = size_t{1} * layout_.first_column(index) * matrices_;
    return data_ + (before + size_t{1} * matrix * layout_.width(index)) * panel_rows_;
  }

  const ProductKernels& kernels_ = product_kernels();
  PanelLayout layout_;
  const Int16Kernels* int16_;
  int matrices_;
  int panel_rows_ = 0;
  float* data_ = nullptr;
};

}  // namespace oncelook::cpu
