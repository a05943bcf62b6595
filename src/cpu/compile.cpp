#include "cpu/compile.h"

#include <algorithm>
#include <array>

#include "cpu/instruction_set.h"
#include "cpu/lowering.h"
#include "cpu/precision.h"
#include "cpu/schedule.h"
#include "cpu/steps/lazy_head.h"

namespace oncelook::cpu {

Step& Lowering::add(const Node& node, std::string kernel, std::function<void(Frame&)> run) {
  Step step{node.name, std::move(kernel), {}, node.outputs, {}, std::move(run)};
  std::ranges::copy_if(node.inputs, std::back_inserter(step.reads),
                       [&](ValueId id) { return id != kAbsent && !graph.value(id).is_constant(); });
  return steps.emplace_back(std::move(step));
}

Compiler::Compiler(Int16Use int16_use)
    : int16_use_(int16_use), store_(std::make_shared<WeightStore>()) {
  apply_instruction_set_limit();
}

std::unique_ptr<Program> Compiler::compile(const Graph& graph,
                                           std::span<const std::optional<Gate>> gates,
                                           ThreadPool& pool) {
  Layout layout(graph);
  Workers workers;
  workers.attach(pool);
  Lowering lowering{graph,
                    layout,
                    *store_,
                    workers,
                    nodes_that_bear_int16(graph, int16_use_),
                    graph.consumers(),
                    std::vector<bool>(graph.nodes().size())};
  for (const ValueId id : graph.outputs()) lowering.readers[id].push_back(-1);

  std::vector<std::optional<LazyHead>> heads;
  for (const std::optional<Gate>& gate : gates) {
    heads.push_back(gate ? LazyHead::claim(lowering, *gate) : std::nullopt);
  }
  constexpr std::array kLowerings{lower_convolution, lower_local_convolution, lower_pool,
                                  lower_elementwise, lower_rearrangement,     lower_attention,
                                  lower_by_reference};
  for (const Node& node : graph.nodes()) {
    if (lowering.claimed[lowering.index_of(node)]) continue;
    for (const auto lower : kLowerings) {
      if (lower(lowering, node)) break;
    }
  }
  std::vector<int> head_demands;
  head_demands.reserve(heads.size());
  for (const std::optional<LazyHead>& head : heads) {
    head_demands.push_back(head ? head->lower(lowering) : -1);
  }
  return make_program({.layout = std::move(layout),
                       .steps = std::move(lowering.steps),
                       .input = graph.inputs()[0],
                       .outputs = graph.outputs(),
                       .demands = lowering.demands,
                       .head_demands = std::move(head_demands),
                       .store = store_});
}

}  // namespace oncelook::cpu
