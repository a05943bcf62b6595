#include "cpu/conv/winograd.h"

#include <fmt/core.h>

#include <algorithm>

namespace oncelook::cpu {
namespace {

// How one transformed filter mixes the three taps of an axis.
std::array<double, 3> axis_mix(const WinogradScheme& scheme, int filter) {
  const int finite = scheme.points() - 1;
  if (filter == finite) return {0, 0, 1};
  if (filter > finite) return {0, 1, 0};
  const double point = winograd_point(scheme.points(), filter);
  double divisor = 1;
  for (int other = 0; other < finite; ++other) {
    if (other != filter) divisor *= point - winograd_point(scheme.points(), other);
  }
  if (scheme.stride == 2) return {1 / divisor, 0, point / divisor};
  return {1 / divisor, point / divisor, point * point / divisor};
}

// Column by column, as the transforms order the products.
std::vector<PackedWeights::Mix> filter_mixes(const WinogradScheme& scheme) {
  std::vector<PackedWeights::Mix> mixes;
  for (int x = 0; x < scheme.filters(); ++x) {
    for (int y = 0; y < scheme.filters(); ++y) {
      PackedWeights::Mix& mix = mixes.emplace_back();
      for (const double down : axis_mix(scheme, y)) {
        for (const double across : axis_mix(scheme, x)) {
          mix.push_back(static_cast<float>(down * across));
        }
      }
    }
  }
  return mixes;
}

// An odd number of cache lines, so that the products of a tile fall into different cache sets.
template <typename T>
std::ptrdiff_t skewed(std::ptrdiff_t count) {
  constexpr std::ptrdiff_t kPerLine = kCacheLine / sizeof(T);
  return (ceil_div(count, kPerLine) | 1) * kPerLine;
}

}  // namespace

// Some tiles, with their transformed inputs and their products in a worker's scratch memory.
class WinogradConvolution::Block {
 public:
  Block(const WinogradConvolution& conv, const ConvMaps& maps, int first, int count, Worker& worker)
      : conv_(conv), maps_(maps), first_(first), count_(count) {
    const int products = conv.products();
    const int widest = conv.weights_.layout().widest();
    const bool int16 = conv.weights_.is_int16();
    // For int16, the floats of just one tile pass through `inputs_`.
    inputs_.tile_stride = round_up(conv.channels_, conv.weights_.kernels().lanes);
    inputs_.product_stride = skewed<float>(inputs_.tile_stride * (int16 ? 1 : count));
    quantized_tile_stride_ = quantized_stride(1, conv.channels_);
    quantized_.stride = int16 ? skewed<int16_t>(quantized_tile_stride_ * count) : 0;
    sums_.tile_stride = widest;
    sums_.product_stride = skewed<float>(sums_.tile_stride * count);
    const int band = conv.pooled_ ? count * conv.scheme_.outputs * conv.scheme_.outputs : 0;
    std::tie(inputs_.data, quantized_.data, quantized_.scales, sums_.data, unpooled_) =
        worker.scratch.carve<float, int16_t, float, float, float>(
            products * inputs_.product_stride, products * quantized_.stride, products * count,
            products * sums_.product_stride, band * widest);
  }

  void transform_input() const {
    const int step = conv_.scheme_.outputs * conv_.scheme_.stride;
    const bool int16 = conv_.weights_.is_int16();
    for_each_band(int16 ? 1 : count_, [&](int index, int row, int column, int tiles) {
      TileRun run = inputs_;
      run.y = row * step - conv_.window_.y.pad_before;
      run.x = column * step - conv_.window_.x.pad_before;
      run.tiles = tiles;
      if (!int16) run.data += index * run.tile_stride;
      conv_.transforms_.transform_input(maps_.in, run);
      if (!int16) return;
      conv_.weights_.quantize({run.data, run.product_stride * 4, conv_.channels_}, conv_.products(),
                              {quantized_.data + index * quantized_tile_stride_, quantized_.stride,
                               quantized_.scales + index * conv_.products()});
    });
  }

  void multiply(int panel) const {
    const PackedWeights& weights = conv_.weights_;
    const WinogradScheme& scheme = conv_.scheme_;
    const int matrices = scheme.filters() * scheme.filters();
    Product job{.count = count_, .out_stride = sums_.tile_stride};
    for (int x = 0, product = 0; x < scheme.span(); ++x) {
      for (int y = 0; y < scheme.span(); ++y, ++product) {
        const int matrix = scheme.filter_of(x) * scheme.filters() + scheme.filter_of(y);
        job.rows = rows_of(product);
        job.panel = {weights.panel(panel, matrix).data, weights.layout().width(panel)};
        job.out = sums_.data + product * sums_.product_stride;
        const bool is_last = matrix + 1 == matrices && panel + 1 == weights.layout().count();
        // Each matrix follows the one before it in memory, from panel to panel too.
        job.upcoming = is_last ? nullptr : weights.panel(panel, matrix + 1).data;
        weights.multiply(job);
      }
    }
  }

  void transform_output(int panel) const {
    const int filter = conv_.weights_.layout().first_column(panel);
    const Map out = maps_.out.part(filter, conv_.weights_.layout().columns(panel));
    const Epilogue& epilogue = conv_.epilogue_;
    const int side = conv_.scheme_.outputs;
    // Runs whose outputs fit the first-level cache.
    const int most = std::max(1, (4 << 10) / (side * side * out.channels));
    for_each_band(most, [&](int index, int row, int column, int tiles) {
      TileRun run = sums_;
      run.data += index * run.tile_stride;
      run.tiles = tiles;
      const int y = row * side;
      const int x = column * side;
      if (conv_.pooled_) {
        const Map band{{unpooled_, out.channels}, side, tiles * side, out.channels};
        conv_.transforms_.transform_output(run, epilogue.bias(filter), epilogue.slope(), band);
        return pool_band(band, out, y / 2, x / 2);
      }
      run.y = y;
      run.x = x;
      conv_.transforms_.transform_output(run, epilogue.bias(filter), epilogue.slope(), out);
      const Extent extent{std::min(tiles * side, out.width - x), out.channels};
      for (int line = y; line < std::min(y + side, out.height); ++line) {
        epilogue.finish(out.at(line, x), maps_.residual.from(line * out.width + x, filter), extent);
      }
    });
  }

 private:
  // Calls visit(index in the block, tile row, tile column, tiles) for runs of at most `most`.
  template <typename Visit>
  void for_each_band(int most, const Visit& visit) const {
    const int across = conv_.tiles(maps_.out.width);
    for (int index = 0, tiles = 0; index < count_; index += tiles) {
      const int column = (first_ + index) % across;
      tiles = std::min({most, count_ - index, across - column});
      visit(index, (first_ + index) / across, column, tiles);
    }
  }

  Rows rows_of(int product) const {
    if (!conv_.weights_.is_int16()) {
      return {inputs_.data + product * inputs_.product_stride, inputs_.tile_stride * 4,
              conv_.channels_};
    }
    return {.data = quantized_.data + product * quantized_.stride,
            .stride = quantized_tile_stride_ * 2,
            .words = conv_.channels_ / 2,
            .scales = quantized_.scales + product,
            .scale_stride = conv_.products()};
  }

  void pool_band(const Map& band, const Map& out, int y, int x) const {
    const ElementwiseKernels& kernels = conv_.epilogue_.kernels();
    const Extent extent{std::min(band.width / 2, out.width - x), out.channels};
    for (int line = 0; line < std::min(band.height / 2, out.height - y); ++line) {
      const Pixels top = band.at(2 * line);
      kernels.combine(Combine::max, top, band.at(2 * line + 1), top, {band.width, band.channels});
      kernels.maximum({top.data, 2 * top.stride}, 2, top.stride, out.at(y + line, x), extent);
    }
  }

  const WinogradConvolution& conv_;
  const ConvMaps& maps_;
  int first_;
  int count_;
  TileRun inputs_;
  TileRun sums_;
  QuantizedRows quantized_;
  std::ptrdiff_t quantized_tile_stride_ = 0;
  float* unpooled_ = nullptr;
};

bool WinogradConvolution::suits(const ConvLayer& layer, const WinogradScheme& scheme) {
  const auto fits = [&scheme](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == scheme.stride && axis.dilation == 1;
  };
  return layer.groups == 1 && fits(layer.window.y) && fits(layer.window.x) &&
         (!layer.pooled || scheme.outputs % 2 == 0);
}

WinogradConvolution::WinogradConvolution(const ConvLayer& layer, int scheme, bool int16,
                                         Packer& packer)
    : scheme_(kWinogradSchemes[scheme]),
      transforms_(winograd_kernels(scheme)),
      window_(layer.window),
      channels_(layer.group_channels()),
      filters_(layer.filters()),
      pooled_(layer.pooled),
      weights_(layer, filter_mixes(scheme_), int16, packer),
      epilogue_(layer) {}

int WinogradConvolution::block_tiles() const {
  // Weights that overflow the cache are read again for each block, which large blocks repay.
  if (weights_.stay_in_cache()) return 18;
  const size_t tile_bytes =
      size_t{1} * products() *
      (channels_ * (weights_.is_int16() ? 2 : 4) + weights_.layout().widest() * 4);
  return std::max(36, static_cast<int>(core_cache_bytes() * 2 / 3 / tile_bytes));
}

void WinogradConvolution::run(const ConvMaps& maps, Workers& workers) const {
  const int panels = weights_.layout().count();
  const Blocks blocks = weights_.split_rows(tiles(maps.out.height) * tiles(maps.out.width), 4,
                                            block_tiles(), workers.threads());
  workers.run(blocks.count() * panels, [&](int task, Worker& worker) {
    const int index = task / panels;
    const Block block(*this, maps, blocks.first(index), blocks.size(index), worker);
    if (std::exchange(worker.prepared, index) != index) block.transform_input();
    block.multiply(task % panels);
    block.transform_output(task % panels);
  });
}

std::string WinogradConvolution::name() const {
  return fmt::format("Winograd {0}x{0} {1}", scheme_.outputs,
                     weights_.is_int16() ? "int16" : "fp32");
}

Work WinogradConvolution::work(int height, int width) const {
  return weights_.work(1.0 * tiles(height) * tiles(width) * products() * channels_ * filters_);
}

}  // namespace oncelook::cpu
