#include "graph/graph.h"

#include "graph/rewriter.h"
#include "ops/activate.h"
#include "ops/arithmetic.h"
#include "support/support.h"

namespace oncelook {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = ops::Arithmetic::Kind;

// relu(x + bias) squared, and a node that nothing needs.
struct Example {
  Graph graph;
  ValueId x = graph.add_input("x", {DType::f32, {2}});
  ValueId bias = graph.add_constant(Tensor::floats({1, -5}));
  ValueId sum = graph.add("sum", ops::Arithmetic(Kind::add), {x, bias});
  ValueId unused = graph.add("unused", ops::Arithmetic(Kind::max), {x, sum});
  ValueId relu = graph.add("relu", ops::Activate({Activation::Kind::leaky}), {sum});
  ValueId square = graph.add("square", ops::Arithmetic(Kind::multiply), {relu, relu});

  Example() { graph.add_output(square); }
};

std::vector<float> result_of(const Graph& graph) {
  const Tensor output = run_reference(graph, {Tensor::floats({2, 3})}).at(0);
  return {output.values<float>().begin(), output.values<float>().end()};
}

TEST(Graph, RunsItsNodesInOrder) {
  EXPECT_THAT(result_of(Example().graph), ElementsAre(9, 0));
}

TEST(Graph, KnowsWhoMakesAndWhoReadsEachValue) {
  const Example e;
  EXPECT_EQ(e.graph.producer(e.relu)->name, "relu");
  EXPECT_EQ(e.graph.producer(e.x), nullptr);
  EXPECT_THAT(e.graph.consumers()[e.sum], ElementsAre(1, 2));
  EXPECT_THAT(e.graph.consumers()[e.relu], ElementsAre(3, 3));
}

TEST(Graph, RefusesABadNodeByNameAndStaysAsItWas) {
  Example e;
  const ValueId three = e.graph.add_constant(Tensor::floats({1, 2, 3}));
  EXPECT_EQ(testing::error_of([&] {
              e.graph.add("odd", ops::Arithmetic(Kind::add), {e.x, three});
            }),
            "odd (Add): the shapes 2 and 3 do not agree");
  EXPECT_EQ(e.graph.nodes().size(), 4U);
}

TEST(Graph, RefusesATensorPastTheLimit) {
  const auto add = [] { Graph().add_input("x", {DType::f32, {1 << 30, 1 << 30, 1 << 30}}); };
  EXPECT_THAT(testing::error_of(add), HasSubstr("past the limit"));
}

TEST(Rewriter, ReplacesNodesAndDropsTheUnneeded) {
  const Example e;
  Rewriter rewriter(e.graph);
  for (const Node& node : e.graph.nodes()) {
    if (node.as<ops::Activate>() != nullptr) {
      rewriter.replace(node.outputs[0], rewriter.map(node.inputs[0]));
    } else {
      rewriter.copy(node);
    }
  }
  const Graph changed = rewriter.finish();
  EXPECT_EQ(changed.nodes().size(), 2U);
  EXPECT_THAT(result_of(changed), ElementsAre(9, 4));
  EXPECT_THAT(result_of(e.graph), ElementsAre(9, 0));
}

}  // namespace
}  // namespace oncelook
