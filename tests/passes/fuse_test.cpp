#include "passes/fuse.h"

#include "ops/activate.h"
#include "ops/arithmetic.h"
#include "support/nets.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

// The number of nodes after fusion, which must keep the results.
size_t fused_nodes(const Graph& graph) {
  const Graph fused = fuse_convolutions(graph);
  const Tensor input = random_tensor(graph.shape(graph.inputs()[0]), 9);
  const std::vector<Tensor> expected = run_reference(graph, {input});
  const std::vector<Tensor> outputs = run_reference(fused, {input});
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_LT(relative_error(outputs[i], expected[i]), 1e-5);
  return fused.nodes().size();
}

TEST(Fuse, TakesInNormalisationConstantsActivationAndResidual) {
  NetBuilder net;
  const ValueId x = net.input(4, 6, 6);
  ValueId y = net.sum(net.random({4, 1, 1}), net.batch_norm(net.conv(x, {4, 3})));
  y = net.add(ops::Arithmetic(ops::Arithmetic::Kind::multiply), {y, net.random({})});
  EXPECT_EQ(fused_nodes(net.finish({net.sum(x, net.add(ops::Activate(kSilu), {y}))})), 1);
}

TEST(Fuse, TakesInAPoolOnlyWhereItHalvesTheMapExactly) {
  for (const int side : {6, 7}) {
    NetBuilder net;
    const ValueId y = net.conv(net.input(2, side, 6), {3, 3, kLeaky});
    EXPECT_EQ(fused_nodes(net.finish({net.pool(y, 2, 2)})), side == 6 ? 1 : 2);
  }
}

TEST(Fuse, KeepsWhatOthersRead) {
  NetBuilder net;
  const ValueId y = net.conv(net.input(2, 4, 4), {3});
  const ValueId z = net.conv(y, {3});
  EXPECT_EQ(fused_nodes(net.finish({net.add(ops::Activate(kLeaky), {y}), z, net.sum(z, z)})), 4);
}

TEST(Fuse, GivesTheSumOfTwoConvolutionsToOneOfThem) {
  NetBuilder net;
  const ValueId x = net.input(2, 4, 4);
  const ValueId first = net.conv(x, {3});
  const ValueId sum = net.sum(first, net.conv(x, {3, 3}));
  EXPECT_EQ(fused_nodes(net.finish({net.add(ops::Activate(kLeaky), {sum})})), 3);
}

}  // namespace
}  // namespace oncelook::testing
