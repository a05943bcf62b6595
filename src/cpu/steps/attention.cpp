#include "ops/attention.h"

#include <algorithm>

#include "cpu/conv/packed_weights.h"
#include "cpu/lowering.h"

namespace oncelook::cpu {
namespace {

// One head over one area: `cells` pixels of each map, with just that head's channels.
struct Attending {
  Pixels queries;
  Pixels keys;
  Pixels values;
  Pixels out;
  int cells;
  int key_depth;
  int value_depth;
};

// Two products with a softmax between them, for a few queries at a time.
class AttentionKernel {
 public:
  explicit AttentionKernel(float scale) : scale_(scale) {}

  // The keys and values are packed into the scratch memory, unless it is `prepared`.
  void run(const Attending& job, const Blocks& blocks, int block, bool prepared,
           Worker& worker) const {
    const PanelLayout keys(products_, job.cells);
    const PanelLayout values(products_, job.value_depth);
    const auto [key_panels, value_panels, scores] = worker.scratch.carve<float, float, float>(
        size_t{1} * keys.total_width() * job.key_depth,
        size_t{1} * values.total_width() * job.cells,
        size_t{1} * blocks.largest() * keys.total_width());
    if (!prepared) {
      pack(keys, job.key_depth, key_panels,
           [&](int d, int cell) { return job.keys[cell][d] * scale_; });
      pack(values, job.cells, value_panels, [&](int cell, int d) { return job.values[cell][d]; });
    }
    const int first = blocks.first(block);
    const int count = blocks.size(block);
    const Pixels weights{scores, keys.total_width()};
    multiply(job.queries.from(first), count, job.key_depth, keys, key_panels, weights);
    elementwise_.softmax(weights, {count, job.cells});
    multiply(weights, count, job.cells, values, value_panels, job.out.from(first));
  }

 private:
  template <typename Element>
  static void pack(const PanelLayout& layout, int depth, float* out, const Element& element) {
    for (int panel = 0; panel < layout.count(); ++panel) {
      const int first = layout.first_column(panel);
      const int columns = layout.columns(panel);
      const int width = layout.width(panel);
      for (int k = 0; k < depth; ++k, out += width) {
        for (int column = 0; column < columns; ++column) out[column] = element(k, first + column);
        std::fill(out + columns, out + width, 0.0F);
      }
    }
  }

  void multiply(Pixels left, int count, int depth, const PanelLayout& layout, const float* panels,
                Pixels out) const {
    for (int panel = 0; panel < layout.count(); ++panel) {
      const std::ptrdiff_t column = layout.first_column(panel);
      products_.multiply({.rows = {left.data, left.stride * 4, depth},
                          .count = count,
                          .panel = {panels + column * depth, layout.columns(panel)},
                          .out = out.data + column,
                          .out_stride = out.stride});
    }
  }

  const ProductKernels& products_ = product_kernels();
  const ElementwiseKernels& elementwise_ = elementwise_kernels();
  float scale_;
};

}  // namespace

bool lower_attention(Lowering& lowering, const Node& node) {
  const auto* op = node.as<ops::MapAttention>();
  if (op == nullptr ||
      !std::ranges::all_of(node.inputs, [&](ValueId id) { return lowering.layout.is_map(id); })) {
    return false;
  }
  const auto run = [kernel = AttentionKernel(op->scale), heads = static_cast<int>(op->heads),
                    areas = static_cast<int>(op->areas), in = node.inputs,
                    output = node.outputs[0]](Frame& frame) {
    const Map out = frame.map(output);
    const int cells = out.cells() / areas;
    const int key_depth = frame.map(in[0]).channels / heads;
    const int value_depth = out.channels / heads;
    const Blocks blocks = split_for_threads(cells, 6, 24, heads * areas, frame.workers.threads());
    frame.workers.run(heads * areas * blocks.count, [&](int task, Worker& worker) {
      const int pair = task / blocks.count;
      const auto part = [&](ValueId id, int depth) {
        return frame.map(id).pixels.from(pair / heads * cells, pair % heads * depth);
      };
      kernel.run({part(in[0], key_depth), part(in[1], key_depth), part(in[2], value_depth),
                  part(output, value_depth), cells, key_depth, value_depth},
                 blocks, task % blocks.count, std::exchange(worker.prepared, pair) == pair, worker);
    });
  };
  lowering.add(node, "attention fp32", run).work.float_products = lowering.graph.flops(node) / 2;
  return true;
}

}  // namespace oncelook::cpu
