#include "cpu/steps/lazy_head.h"

#include <algorithm>

#include "cpu/conv/choose.h"
#include "heads/anchor_grid.h"

namespace oncelook::cpu {
namespace {

// The convolution that gives a value which is read just once, if it can compute single cells.
std::optional<ConvNode> lazy_producer(const Lowering& lowering, ValueId id) {
  std::optional<ConvNode> conv = ConvNode::of(lowering, lowering.graph.producer(id));
  const bool suits = conv && lowering.readers[id].size() == 1 &&
                     !lowering.claimed[lowering.index_of(*conv->node)] && !conv->layer.pooled &&
                     !conv->layer.adds_coarse && conv->values.residual == kAbsent &&
                     (conv->layer.groups == 1 || conv->layer.is_depthwise());
  return suits ? conv : std::nullopt;
}

// One convolution of a branch, as the gate's step sees it.
struct Stage {
  int demand;
  Window window;
  Map in;
  Map out;
};

// The input cells under the windows of `cells`.
void cells_read(const Stage& stage, const std::vector<int>& cells, std::vector<int>& read) {
  read.assign(stage.in.cells(), 0);
  for (const int cell : cells) {
    for (int row = 0; row < stage.window.y.size; ++row) {
      const int y = stage.window.y.source(cell / stage.out.width, row);
      for (int column = 0; column < stage.window.x.size; ++column) {
        const int x = stage.window.x.source(cell % stage.out.width, column);
        if (y >= 0 && y < stage.in.height && x >= 0 && x < stage.in.width) {
          read[y * stage.in.width + x] = 1;
        }
      }
    }
  }
  size_t count = 0;
  for (int cell = 0; cell < stage.in.cells(); ++cell) {
    if (read[cell] != 0) read[count++] = cell;
  }
  read.resize(count);
}

void spread_demand(const std::vector<Stage>& branch, const Demand& open, Frame& frame) {
  // Past this share of the cells, the whole map is quicker.
  constexpr double kMostlyNeeded = 0.75;
  bool all = open.all || frame.dense_heads;
  for (size_t i = 0; i < branch.size(); ++i) {
    Demand& demand = frame.demands[branch[i].demand];
    if (!all && i == 0) demand.cells = open.cells;
    if (!all && i > 0) {
      cells_read(branch[i - 1], frame.demands[branch[i - 1].demand].cells, demand.cells);
    }
    demand.all = all =
        all || static_cast<double>(demand.cells.size()) > kMostlyNeeded * branch[i].out.cells();
  }
}

void find_open_cells(const Map& gate, float floor, Workers& workers, std::vector<int>& open) {
  open.resize(gate.cells());
  workers.run_ranges(gate.cells(), gate.channels * sizeof(float),
                     [&](int first, int count, Worker& /*worker*/) {
                       elementwise_kernels().mark_above(
                           gate.pixels.from(first), {count, gate.channels}, floor, &open[first]);
                     });
  size_t count = 0;
  for (int cell = 0; cell < gate.cells(); ++cell) {
    if (open[cell] != 0) open[count++] = cell;
  }
  open.resize(count);
}

// The whole map takes the same arithmetic as single cells, and not Winograd's, so that a box does
// not change with the threshold.
void lower_on_demand(Lowering& lowering, const ConvNode& conv, int demand) {
  const CellConvolution& by_cells = conv.by_cells(lowering);
  Step& step = lowering.add(
      *conv.node, by_cells.name(), [&by_cells, demand, values = conv.values](Frame& frame) {
        const ConvMaps maps = values.maps(frame);
        if (frame.demands[demand].all) return by_cells.run(maps, frame.workers);
        const std::span<const int> cells = frame.demands[demand].cells;
        if (cells.empty()) return;
        const Blocks blocks =
            split_for_threads(static_cast<int>(cells.size()), 2, 48, 1, frame.workers.threads());
        frame.workers.run(blocks.count(), [&](int block, Worker& worker) {
          by_cells.run_cells(maps, cells.subspan(blocks.first(block), blocks.size(block)), worker);
        });
      });
  step.work = by_cells.work(conv.out.height, conv.out.width);
  step.demand = demand;
  conv.layer.weights.release_pages();
}

}  // namespace

std::optional<LazyHead> LazyHead::claim(Lowering& lowering, const Gate& gate) {
  LazyHead head;
  head.gate_ = gate;
  head.gate_output_ = lowering.graph.outputs()[gate.output];
  if (!lowering.layout.is_map(head.gate_output_)) return std::nullopt;
  const Map map = lowering.layout.map(head.gate_output_);
  const auto take = [&lowering](const ConvNode& conv) {
    lowering.claimed[lowering.index_of(*conv.node)] = true;
  };
  if (std::ssize(gate.channels) < map.channels) {
    head.mixed_ = lazy_producer(lowering, head.gate_output_);
    if (!head.mixed_ || !head.mixed_->is_plain_pointwise()) return std::nullopt;
    // The gate's channels must come out the same both times, and int16 does not pay for so few.
    head.mixed_->allow_int16 = false;
    take(*head.mixed_);
    head.branches_.push_back({*head.mixed_});
  }
  for (const int other : gate.others) {
    Branch branch;
    ValueId id = lowering.graph.outputs()[other];
    for (std::optional<ConvNode> conv; (conv = lazy_producer(lowering, id)); id = conv->values.in) {
      if (conv->out.height != map.height || conv->out.width != map.width) break;
      take(*conv);
      branch.push_back(*conv);
    }
    head.branches_.push_back(std::move(branch));
  }
  return head;
}

ValueId LazyHead::lower_gate_channels(Lowering& lowering) const {
  const ConvNode& conv = *mixed_;
  const Convolution& packed =
      lowering.store.get(conv.key(lowering, "gate"), lowering.workers, [&](Packer& packer) {
        return make_convolution(conv.layer.with_filters(gate_.channels), {}, packer);
      });
  const ConvValues values{conv.values.in,
                          lowering.layout.add_map(static_cast<int>(gate_.channels.size()),
                                                  conv.out.height, conv.out.width)};
  lowering.steps.push_back(
      {conv.node->name,
       "objectness",
       {values.in},
       {values.out},
       packed.work(conv.out.height, conv.out.width),
       [&packed, values](Frame& frame) { packed.run(values.maps(frame), frame.workers); }});
  return values.out;
}

int LazyHead::lower(Lowering& lowering) const {
  const ValueId gate = mixed_ ? lower_gate_channels(lowering) : gate_output_;
  const int open_demand = lowering.demands++;
  std::vector<std::vector<Stage>> stages;
  for (const Branch& branch : branches_) {
    stages.emplace_back();
    for (const ConvNode& conv : branch) {
      stages.back().push_back(
          {lowering.demands++, conv.layer.window, lowering.layout.map(conv.values.in), conv.out});
    }
  }
  const auto select = [gate, open_demand, stages, logits = gate_.logits](Frame& frame) {
    Demand& open = frame.demands[open_demand];
    open.all = !frame.confidence;
    if (frame.confidence) {
      const float floor = logits ? logit_floor(*frame.confidence) : *frame.confidence * (1 - 1e-6F);
      find_open_cells(frame.map(gate), floor, frame.workers, open.cells);
    }
    for (const std::vector<Stage>& branch : stages) spread_demand(branch, open, frame);
  };
  lowering.steps.push_back(
      {lowering.graph.value(gate_output_).name, "gate", {gate}, {}, {}, select});

  for (size_t index = 0; index < branches_.size(); ++index) {
    for (size_t i = branches_[index].size(); i-- > 0;) {
      lower_on_demand(lowering, branches_[index][i], stages[index][i].demand);
    }
  }
  return open_demand;
}

}  // namespace oncelook::cpu
