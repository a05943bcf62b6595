#include <algorithm>

#include "cpu/lowering.h"
#include "ops/reorder.h"
#include "ops/resize.h"
#include "ops/select.h"

// The steps that only move values about.
namespace oncelook::cpu {
namespace {

// Adds a step that calls fill(in, out, y) for each row of the output.
template <typename Fill>
void add_row_step(Lowering& lowering, const Node& node, ValueId input, const char* kernel,
                  Fill fill) {
  const ValueId output = node.outputs[0];
  Step& step = lowering.add(node, kernel, [=](Frame& frame) {
    const Map in = frame.map(input);
    const Map out = frame.map(output);
    frame.workers.run_ranges(out.height, sizeof(float) * out.width * in.channels,
                             [&](int first, int count, Worker& /*worker*/) {
                               for (int y = first; y < first + count; ++y) fill(in, out, y);
                             });
  });
  step.reads = {input};
}

bool lower_concat(Lowering& lowering, const Node& node, const ElementwiseKernels& kernels) {
  const Layout& layout = lowering.layout;
  if (resolve_axis(node.as<ops::Concat>()->axis, 4) != 1 ||
      !std::ranges::all_of(node.inputs, [&](ValueId id) { return layout.is_map(id); })) {
    return false;
  }
  int channel = 0;
  for (const ValueId input : node.inputs) {
    if (!layout.lies_in(input, node.outputs[0], channel)) {
      add_row_step(lowering, node, input, "copy",
                   [&kernels, channel](const Map& in, const Map& out, int y) {
                     kernels.copy(in.at(y), out.at(y, 0, channel), {in.width, in.channels});
                   });
    }
    channel += layout.map(input).channels;
  }
  return true;
}

bool lower_gather(Lowering& lowering, const Node& node) {
  const Tensor& indices = lowering.graph.value(node.inputs[1]).tensor;
  if (resolve_axis(node.as<ops::Gather>()->axis, 4) != 1 || !indices.has_values()) return false;
  std::vector<int> sources;
  for (const int64_t index : indices.values<int64_t>()) {
    sources.push_back(
        static_cast<int>(ops::resolve_index(index, lowering.graph.shape(node.inputs[0])[1])));
  }
  add_row_step(lowering, node, node.inputs[0], "shuffle",
               [sources](const Map& in, const Map& out, int y) {
                 for (int x = 0; x < out.width; ++x) {
                   const float* from = in.at(y, x).data;
                   float* to = out.at(y, x).data;
                   for (const int source : sources) *to++ = from[source];
                 }
               });
  return true;
}

bool lower_resize(Lowering& lowering, const Node& node, const ElementwiseKernels& kernels) {
  const std::vector<Tensor> operands = lowering.graph.operands(node);
  const auto rows = node.as<ops::Resize>()->taps(operands, 2);
  const auto columns = node.as<ops::Resize>()->taps(operands, 3);
  add_row_step(
      lowering, node, node.inputs[0], "resize",
      [&kernels, rows, columns](const Map& in, const Map& out, int y) {
        const ops::Resize::Tap row = rows[y];
        for (int x = 0, count = 0; x < out.width; x += count) {
          const ops::Resize::Tap column = columns[x];
          const Pixels corner{in.at(row.low, column.low).data, 0};
          count = 1;
          if (row.weight == 0 && column.weight == 0) {
            while (x + count < out.width && columns[x + count].low == column.low &&
                   columns[x + count].weight == 0) {
              ++count;
            }
            kernels.copy(corner, out.at(y, x), {count, in.channels});
            continue;
          }
          const float* upper[] = {corner.data, in.at(row.low, column.high).data};
          const float* lower[] = {in.at(row.high, column.low).data,
                                  in.at(row.high, column.high).data};
          const auto mix = [](float a, float b, float weight) { return a + (b - a) * weight; };
          for (int c = 0; c < in.channels; ++c) {
            out.at(y, x).data[c] = mix(mix(upper[0][c], upper[1][c], column.weight),
                                       mix(lower[0][c], lower[1][c], column.weight), row.weight);
          }
        }
      });
  return true;
}

// Every `block`-th pixel of a row, from `first` on.
Pixels spaced(const Map& map, int y, int first, int block) {
  return {map.at(y, first).data, map.pixels.stride * block};
}

}  // namespace

bool lower_rearrangement(Lowering& lowering, const Node& node) {
  const ValueId input = node.input(0);
  const Layout& layout = lowering.layout;
  if (input == kAbsent || !layout.is_map(input) || !layout.is_map(node.outputs[0])) return false;
  const ElementwiseKernels& kernels = elementwise_kernels();
  if (node.as<ops::Slice>() != nullptr) {
    const int64_t first = ops::Slice::ranges(lowering.graph.operands(node))[1].start;
    return layout.lies_in(node.outputs[0], input, static_cast<int>(first));
  }
  if (node.as<ops::Concat>() != nullptr) return lower_concat(lowering, node, kernels);
  if (node.as<ops::Gather>() != nullptr) return lower_gather(lowering, node);
  if (node.as<ops::Resize>() != nullptr) return lower_resize(lowering, node, kernels);
  if (const auto* op = node.as<ops::SpaceToDepth>()) {
    const auto block = static_cast<int>(op->blocksize);
    add_row_step(lowering, node, input, "space to depth",
                 [&kernels, block](const Map& in, const Map& out, int y) {
                   for (int part = 0; part < block * block; ++part) {
                     kernels.copy(spaced(in, y * block + part / block, part % block, block),
                                  out.at(y, 0, part * in.channels), {out.width, in.channels});
                   }
                 });
    return true;
  }
  if (const auto* op = node.as<ops::DepthToSpace>()) {
    const auto block = static_cast<int>(op->blocksize);
    add_row_step(lowering, node, input, "depth to space",
                 [&kernels, block](const Map& in, const Map& out, int y) {
                   for (int x = 0; x < block; ++x) {
                     kernels.copy(in.at(y / block, 0, (y % block * block + x) * out.channels),
                                  spaced(out, y, x, block), {in.width, out.channels});
                   }
                 });
    return true;
  }
  return false;
}

}  // namespace oncelook::cpu
