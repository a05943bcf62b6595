#include "formats/onnx/opening.h"

#include <cmath>

#include "formats/onnx/builder.h"
#include "ops/select.h"

namespace oncelook::onnx {

Opening read_opening(const Graph& graph) {
  using Kind = ops::Arithmetic::Kind;
  const std::vector<std::vector<int>> readers = graph.consumers();
  Opening opening{graph.inputs()[0]};
  while (readers[opening.start].size() == 1 &&
         std::ranges::count(graph.outputs(), opening.start) == 0) {
    const Node& node = graph.nodes()[readers[opening.start][0]];
    const ValueId other = node.input(node.inputs[0] == opening.start ? 1 : 0);
    if (other == kAbsent || !graph.value(other).is_constant() ||
        graph.shape(node.outputs[0]) != graph.shape(opening.start)) {
      break;
    }
    const Tensor& constant = graph.value(other).tensor;
    const auto* arithmetic = node.as<ops::Arithmetic>();
    if (node.as<ops::Gather>() && node.as<ops::Gather>()->axis == 1 &&
        std::ranges::equal(constant.values<int64_t>(), Shape{2, 1, 0})) {
      opening.swaps_colours = !opening.swaps_colours;
    } else if (arithmetic != nullptr) {
      const bool divides = arithmetic->kind == Kind::divide && other == node.inputs[1];
      const bool scales = divides || arithmetic->kind == Kind::multiply;
      const float first = constant.values<float>()[0];
      const float change = divides ? 1 / first : first;
      if (!scales || !uniform_value(graph, other) || !std::isnormal(change) || change < 0) {
        opening.wants_levels =
            opening.factor == 1 && (scales ? change < 0.1F : std::fabs(change) > 10);
        break;
      }
      opening.factor *= change;
    } else {
      break;
    }
    opening.start = node.outputs[0];
  }
  return opening;
}

}  // namespace oncelook::onnx
