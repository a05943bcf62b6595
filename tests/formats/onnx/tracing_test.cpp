#include <rapidcheck.h>

#include <random>

#include "formats/onnx/canonical.h"
#include "formats/onnx/probe.h"
#include "ops/conv.h"
#include "ops/lanes.h"
#include "ops/matmul.h"
#include "ops/select.h"
#include "ops/spread.h"
#include "support/support.h"

namespace oncelook::onnx {
namespace {

using testing::random_tensor;
using testing::relative_error;

// A chain of operators such as exporters write, which starts from a map and ends with 4 axes.
Graph random_chain(uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  Graph graph;
  Builder b(graph);
  ValueId x = graph.add_input("map", {DType::f32, {1, 4, 4, 4}});
  for (int64_t step = below(6); step >= 0; --step) {
    Shape shape = b.shape(x);
    const int64_t axis = 1 + below(3);
    switch (below(11)) {
      case 0:
        x = b.transpose(x, below(2) == 0 ? Shape{0, 2, 3, 1} : Shape{0, 3, 1, 2});
        break;
      case 1: {
        // Shuffles one axis.
        if (shape[axis] % 2 != 0) break;
        Shape split = shape;
        split[axis] /= 2;
        split.insert(split.begin() + axis, 2);
        Shape perm{0, 1, 2, 3, 4};
        std::swap(perm[axis], perm[axis + 1]);
        x = b.reshape(b.transpose(b.reshape(x, split), perm), shape);
        break;
      }
      case 2:
        x = b.apply(ops::Slice(), {x, b.ints({below(shape[axis])}), b.ints({99}), b.ints({axis}),
                                   b.ints({1 + below(2)})});
        break;
      case 3:
        x = b.concat({x, below(2) == 0 ? x : b.sigmoid(x)}, axis);
        break;
      case 4:
        x = b.gather(x, axis, {below(shape[axis]), below(shape[axis]), 0, below(shape[axis])});
        break;
      case 5:
        x = b.mul(x, below(2) == 0 ? b.sigmoid(x) : b.scalar(0.5F));
        break;
      case 6: {
        Shape along{1, 1, 1, 1};
        along[axis] = shape[axis];
        const ValueId numbers = b.constant(random_tensor(along, random()));
        x = below(2) == 0 ? b.add(numbers, x) : b.mul(x, numbers);
        break;
      }
      case 7:
        x = b.softmax(x, axis);
        break;
      case 8:
        x = b.apply(ops::MatMul(), {x, b.constant(random_tensor({shape[3], 2}, random()))});
        break;
      case 9:
        x = b.apply(ops::Reduce(ops::Reduce::Kind::sum), {x, b.ints({axis})});
        break;
      default:
        x = b.apply(ops::Conv(), {x, b.constant(random_tensor({4, shape[1], 1, 1}, random()))});
    }
  }
  graph.add_output(x);
  return graph;
}

TEST(OnnxProbe, GivesEveryElementThatTheReferenceGives) {
  EXPECT_TRUE(rc::check([](uint32_t seed) {
    const Graph graph = random_chain(seed);
    const Tensor input = random_tensor({1, 4, 4, 4}, seed);
    const Tensor expected = run_reference(graph, {input})[0];
    Probe probe(graph, graph.inputs());
    probe.feed([&](Element raw) { return input.values<float>()[raw.index]; });
    Tensor probed = Tensor::zeros(expected.type());
    for (int64_t i = 0; i < probed.size(); ++i) {
      probed.mutable_values<float>()[i] = probe.at({graph.outputs()[0], i});
    }
    RC_ASSERT(relative_error(probed, expected) < 1e-5);
  }));
}

TEST(OnnxCanonical, ThePassesNeverChangeTheResult) {
  const Tensor input = random_tensor({1, 4, 4, 4}, 1);
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    const Graph graph = random_chain(seed);
    const Tensor result = run_reference(restore_maps(simplify(graph)), {input})[0];
    ASSERT_LT(relative_error(result, run_reference(graph, {input})[0]), 1e-4) << "seed " << seed;
  }
}

TEST(OnnxCanonical, AChannelsLastBlockBecomesOneConvolution) {
  Graph graph;
  Builder b(graph);
  ValueId x = b.transpose(graph.add_input("map", {DType::f32, {1, 3, 6, 8}}), {0, 2, 3, 1});
  x = b.apply(ops::Pad(), {x, b.ints({0, 1, 2, 0, 0, 0, 1, 0}), b.scalar(0)});
  x = b.apply(ops::Conv(),
              {b.transpose(x, {0, 3, 1, 2}), b.constant(random_tensor({5, 3, 3, 3}, 1))});
  x = b.add(b.transpose(x, {0, 2, 3, 1}), b.constant(random_tensor({5}, 2)));
  graph.add_output(b.transpose(b.mul(x, b.sigmoid(x)), {0, 3, 1, 2}));

  const Graph simple = simplify(graph);
  ASSERT_EQ(simple.nodes().size(), 2);
  EXPECT_EQ(simple.nodes()[0].op->name(), "Conv");
  EXPECT_EQ(simple.nodes()[1].op->name(), "Swish");
  const Tensor input = random_tensor({1, 3, 6, 8}, 3);
  EXPECT_LT(relative_error(run_reference(simple, {input})[0], run_reference(graph, {input})[0]),
            1e-6);
}

}  // namespace
}  // namespace oncelook::onnx
