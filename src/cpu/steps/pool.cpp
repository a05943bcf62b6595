#include "ops/pool.h"

#include <algorithm>

#include "cpu/lowering.h"

namespace oncelook::cpu {
namespace {

// The cells of one window that lie inside the map.
struct Covered {
  int first;
  int count;

  Covered(const WindowAxis& axis, int output, int extent)
      : first(std::max(0, axis.source(output))),
        count(std::min(extent, axis.source(output) + axis.size) - first) {}
};

// Down the columns first, and then along the row, which takes 2k steps a cell instead of k².
struct Pooling {
  Window window;
  bool average = false;
  bool counts_padding = false;
  const ElementwiseKernels* kernels = &elementwise_kernels();

  void reduce(Pixels in, const WindowAxis& axis, Covered covered, std::ptrdiff_t step, Pixels out,
              Extent extent) const {
    if (!average) return kernels->maximum(in, covered.count, step, out, extent);
    const float weight = 1 / static_cast<float>(counts_padding ? axis.size : covered.count);
    kernels->weighted_sum(in, covered.count, step, {&weight, 1}, out, extent);
  }

  void run_row(const Map& in, const Map& out, int y, Worker& worker) const {
    const auto [floats] = worker.scratch.carve<float>(size_t{1} * in.width * in.channels);
    const Pixels columns{floats, in.channels};
    const Covered rows(window.y, y, in.height);
    reduce(in.at(rows.first), window.y, rows, in.width * in.pixels.stride, columns,
           {in.width, in.channels});
    for (int x = 0, count = 0; x < out.width; x += count) {
      const Covered covered(window.x, x, in.width);
      const int whole_windows = (in.width - covered.first - window.x.size) / window.x.stride + 1;
      count = covered.count == window.x.size ? std::min(whole_windows, out.width - x) : 1;
      reduce({columns[covered.first], columns.stride * window.x.stride}, window.x, covered,
             columns.stride, out.at(y, x), {count, in.channels});
    }
  }
};

std::optional<Pooling> pooling_of(const Node& node, const Shape& in) {
  if (node.as<ops::GlobalAveragePool>() != nullptr) {
    return Pooling{{{static_cast<int>(in[2])}, {static_cast<int>(in[3])}}, true};
  }
  const auto* pool = node.as<ops::Pool>();
  if (pool == nullptr) return std::nullopt;
  const Window window = pool->resolved_window(in);
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.dilation == 1 && std::max(axis.pad_before, axis.pad_after) < axis.size;
  };
  const bool counts_padding = pool->count_include_pad != 0;
  if (!is_plain(window.y) || !is_plain(window.x) || (counts_padding && pool->ceil_mode != 0)) {
    return std::nullopt;
  }
  return Pooling{window, pool->kind == ops::Pool::Kind::average, counts_padding};
}

}  // namespace

bool lower_pool(Lowering& lowering, const Node& node) {
  const ValueId input = node.input(0);
  if (input == kAbsent || !lowering.layout.is_map(input)) return false;
  const std::optional<Pooling> pooling = pooling_of(node, lowering.graph.shape(input));
  if (!pooling) return false;
  lowering.add(node, "pool", [pooling = *pooling, input, output = node.outputs[0]](Frame& frame) {
    const Map in = frame.map(input);
    const Map out = frame.map(output);
    frame.workers.run_ranges(out.height, sizeof(float) * in.width * in.channels,
                             [&](int first, int count, Worker& worker) {
                               for (int y = first; y < first + count; ++y) {
                                 pooling.run_row(in, out, y, worker);
                               }
                             });
  });
  return true;
}

}  // namespace oncelook::cpu
