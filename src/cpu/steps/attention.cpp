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
  explicit AttentionKernel(float scale)
      : scales_(size_t{1} * products_.lanes * products_.panel_vectors, scale) {}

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
      pack_keys(job, keys, key_panels);
      pack_values(job, values, value_panels);
    }
    const int first = blocks.first(block);
    const int count = blocks.size(block);
    const Pixels weights{scores, keys.total_width()};
    multiply(job.queries.from(first), count, job.key_depth, keys, key_panels, weights);
    elementwise_.softmax(weights, {count, job.cells});
    multiply(weights, count, job.cells, values, value_panels, job.out.from(first));
  }

 private:
  void pack_keys(const Attending& job, const PanelLayout& layout, float* panels) const {
    for (int panel = 0; panel < layout.count(); ++panel) {
      const std::ptrdiff_t cell = layout.first_column(panel);
      products_.transpose({job.keys[cell], job.keys.stride * 4, job.key_depth},
                          layout.columns(panel), scales_.data(), panels + cell * job.key_depth);
    }
  }

  void pack_values(const Attending& job, const PanelLayout& layout, float* panels) const {
    for (int panel = 0; panel < layout.count(); ++panel) {
      const int channel = layout.first_column(panel);
      const Pixels rows{panels + std::ptrdiff_t{channel} * job.cells, layout.width(panel)};
      if (layout.columns(panel) < rows.stride) std::fill(rows.data, rows[job.cells], 0.0F);
      elementwise_.copy(job.values.from(0, channel), rows, {job.cells, layout.columns(panel)});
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
  // The same for each key of a panel.
  std::vector<float> scales_;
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
    frame.workers.run(heads * areas * blocks.count(), [&](int task, Worker& worker) {
      const int pair = task / blocks.count();
      const auto part = [&](ValueId id, int depth) {
        return frame.map(id).pixels.from(pair / heads * cells, pair % heads * depth);
      };
      kernel.run({part(in[0], key_depth), part(in[1], key_depth), part(in[2], value_depth),
                  part(output, value_depth), cells, key_depth, value_depth},
                 blocks, task % blocks.count(), std::exchange(worker.prepared, pair) == pair,
                 worker);
    });
  };
  lowering.add(node, "attention fp32", run).work.float_products = lowering.graph.flops(node) / 2;
  return true;
}

}  // namespace oncelook::cpu
