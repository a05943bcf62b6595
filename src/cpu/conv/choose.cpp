#include "cpu/conv/choose.h"

#include <algorithm>
#include <numeric>

#include "cpu/conv/depthwise.h"
#include "cpu/conv/direct.h"
#include "cpu/conv/winograd.h"

namespace oncelook::cpu {
namespace {

// Cycles for one vector, besides the products, of which a core does two in a cycle.
constexpr double kStoreCycles = 1;
constexpr double kRescaleCycles = 0.8;
constexpr double kQuantizeCycles = 1.6;
constexpr double kInputTransformCycles = 2.4;
constexpr double kOutputTransformCycles = 1.8;
// Cycles for one row: to find its scale, and its share of starting one of Winograd's products.
constexpr double kRowScaleCycles = 6;
constexpr double kShortProductCycles = 5;
// Each int16 layer adds to the error, so it must be clearly the faster.
constexpr double kInt16Handicap = 1.15;
// Weights arrive from memory at this rate, mostly while the core computes.
constexpr double kWeightBytesPerCycle = 6;
constexpr double kUnhiddenShare = 0.3;

// Each group as a convolution of its own.
class GroupedConvolution final : public Convolution {
 public:
  void add(std::unique_ptr<Convolution> group) { groups_.push_back(std::move(group)); }

  void run(const ConvMaps& maps, Workers& workers) const override {
    const int count = static_cast<int>(groups_.size());
    const int channels = maps.in.channels / count;
    const int filters = maps.out.channels / count;
    for (int group = 0; group < count; ++group) {
      groups_[group]->run(
          {maps.in.part(group * channels, channels), maps.out.part(group * filters, filters),
           maps.residual.from(0, group * filters)},
          workers);
    }
  }

  std::string name() const override { return "grouped " + groups_[0]->name(); }

  Work work(int height, int width) const override {
    const Work one = groups_[0]->work(height, width);
    const auto count = static_cast<double>(groups_.size());
    return {one.float_products * count, one.int16_products * count, one.bytes * count};
  }

 private:
  std::vector<std::unique_ptr<Convolution>> groups_;
};

}  // namespace

std::vector<Algorithm> algorithms_for(const ConvLayer& layer, bool allow_int16) {
  const bool int16 = allow_int16 && int16_kernels() != nullptr && layer.group_channels() % 2 == 0 &&
                     layer.depth() <= kMaxInt16Depth;
  std::vector<Algorithm> algorithms;
  for (int scheme = Algorithm::kDirect; scheme < std::ssize(kWinogradSchemes); ++scheme) {
    if (scheme >= 0 && !WinogradConvolution::suits(layer, kWinogradSchemes[scheme])) continue;
    algorithms.push_back({scheme, false});
    if (int16) algorithms.push_back({scheme, true});
  }
  return algorithms;
}

double estimated_cycles(const ConvLayer& layer, Algorithm algorithm, int height, int width) {
  const ProductKernels& kernels = product_kernels();
  if (layer.pooled) {
    height *= 2;
    width *= 2;
  }
  const int columns = ceil_div(layer.filters(), kernels.lanes);
  double rows = 1.0 * height * width;
  int depth = layer.depth();
  int matrices = 1;
  double row_cycles = columns * kStoreCycles;
  if (algorithm.scheme != Algorithm::kDirect) {
    const WinogradScheme& scheme = kWinogradSchemes[algorithm.scheme];
    rows = 1.0 * ceil_div(height, scheme.outputs) * ceil_div(width, scheme.outputs) *
           scheme.span() * scheme.span();
    depth = layer.group_channels();
    matrices = scheme.filters() * scheme.filters();
    row_cycles += kShortProductCycles + ceil_div(depth, kernels.lanes) * kInputTransformCycles +
                  columns * kOutputTransformCycles;
  }
  row_cycles += 0.5 * depth * columns / (algorithm.int16 ? int16_kernels()->gain : 1);
  if (algorithm.int16) {
    row_cycles += kRowScaleCycles + ceil_div(depth, kernels.lanes) * kQuantizeCycles +
                  columns * kRescaleCycles;
  }
  const double computing = rows * row_cycles * (algorithm.int16 ? kInt16Handicap : 1);
  const double fetching = 1.0 * matrices * depth * columns * kernels.lanes *
                          (algorithm.int16 ? 2 : 4) / kWeightBytesPerCycle;
  return std::max(computing, fetching) + kUnhiddenShare * std::min(computing, fetching);
}

Algorithm fastest_algorithm(const ConvLayer& layer, bool allow_int16, int height, int width) {
  return std::ranges::min(algorithms_for(layer, allow_int16), {}, [&](Algorithm algorithm) {
    return estimated_cycles(layer, algorithm, height, width);
  });
}

std::unique_ptr<Convolution> make_convolution(const ConvLayer& layer, Algorithm algorithm,
                                              Packer& packer) {
  if (algorithm.scheme == Algorithm::kDirect) {
    return std::make_unique<DirectConvolution>(layer, algorithm.int16, packer);
  }
  return std::make_unique<WinogradConvolution>(layer, algorithm.scheme, algorithm.int16, packer);
}

std::unique_ptr<Convolution> make_fastest_convolution(const ConvLayer& layer, bool allow_int16,
                                                      int height, int width, Packer& packer) {
  if (layer.is_depthwise()) return std::make_unique<DepthwiseConvolution>(layer, packer);
  if (layer.groups == 1) {
    return make_convolution(layer, fastest_algorithm(layer, allow_int16, height, width), packer);
  }
  auto grouped = std::make_unique<GroupedConvolution>();
  std::vector<int> filters(layer.filters() / layer.groups);
  for (int group = 0; group < layer.groups; ++group) {
    std::iota(filters.begin(), filters.end(), group * static_cast<int>(filters.size()));
    grouped->add(
        make_fastest_convolution(layer.with_filters(filters), allow_int16, height, width, packer));
  }
  return grouped;
}

}  // namespace oncelook::cpu
