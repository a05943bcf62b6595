#include <random>

#include "cpu/compile.h"
#include "cpu/harness.h"
#include "graph/extract.h"
#include "ops/activate.h"
#include "ops/arithmetic.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/reorder.h"
#include "ops/resize.h"
#include "ops/select.h"
#include "passes/fuse.h"
#include "passes/hoist_upsampling.h"
#include "support/nets.h"

namespace oncelook::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// A graph that is compiled for the CPU, with a seeded input.
class Compiled {
 public:
  explicit Compiled(const Graph& graph, const std::vector<std::optional<Gate>>& gates = {},
                    cpu::Compiler compiler = cpu::Compiler(cpu::Int16Use::none))
      : input(random_tensor(graph.shape(graph.inputs()[0]), 7)),
        program_(compiler.compile(hoist_upsampling(fuse_convolutions(graph)), gates, pool_)),
        execution(program_->start(nullptr)) {}

  std::vector<Tensor> run(std::optional<float> confidence = std::nullopt,
                          std::vector<StepProfile>* profile = nullptr) {
    const Shape& shape = input.shape();
    const float* next = input.values<float>().data();
    for_each_offset(shape, {0, 1, shape[3] * shape[1], shape[1]}, 0,
                    [&](int64_t offset) { execution->input()[offset] = *next++; });
    execution->run({pool_, confidence, false, profile});
    std::vector<Tensor> outputs;
    for (const TensorView& view : execution->outputs()) outputs.push_back(view.to_tensor());
    return outputs;
  }

  std::vector<std::string> kernels(std::optional<float> confidence = std::nullopt) {
    std::vector<StepProfile> rows;
    run(confidence, &rows);
    std::vector<std::string> names(rows.size());
    std::ranges::transform(rows, names.begin(), &StepProfile::kernel);
    return names;
  }

  Tensor input;

 private:
  ThreadPool pool_{3};
  std::unique_ptr<Program> program_;

 public:
  std::unique_ptr<Execution> execution;
};

void expect_matches_reference(const Graph& graph) {
  const std::vector<Tensor> expected =
      run_reference(graph, {random_tensor(graph.shape(graph.inputs()[0]), 7)});
  for_each_instruction_set([&] {
    const std::vector<Tensor> outputs = Compiled(graph).run();
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_LT(relative_error(outputs[i], expected[i]), 3e-5) << "output " << i;
    }
  });
}

TEST(Program, SplitsAndJoinsWithoutCopies) {
  NetBuilder net;
  const ValueId whole = net.conv(net.input(3, 9, 11), {20, 3, kSilu});
  const ValueId left = net.slice(whole, 0, 10);
  const ValueId right = net.slice(whole, 10, 20);
  const ValueId deeper = net.sum(right, net.conv(right, {10, 3, kSilu}));
  const Graph graph = net.finish({net.conv(net.concat({left, right, deeper}), {7})});
  expect_matches_reference(graph);
  EXPECT_EQ(Compiled(graph).kernels().size(), 3);
}

TEST(Program, CopiesWhatCannotLieInTwoPlaces) {
  NetBuilder net;
  const ValueId x = net.input(4, 6, 5);
  const ValueId a = net.conv(x, {6});
  const ValueId b = net.conv(x, {5, 3});
  const ValueId first = net.concat({a, x, a, b});
  const ValueId swapped = net.concat({net.slice(b, 2, 5), net.slice(b, 0, 2)});
  expect_matches_reference(net.finish({first, swapped, net.concat({b, first}), a, x}));
}

TEST(Program, PoolsAgreeWithTheReference) {
  NetBuilder net;
  const ValueId x = net.input(19, 11, 13);
  ValueIds outputs = {net.add(ops::GlobalAveragePool(), {x})};
  for (const auto kind : {ops::Pool::Kind::max, ops::Pool::Kind::average}) {
    for (const auto& [size, stride, pad] :
         {std::array{2, 2, 0}, {2, 1, 1}, {3, 2, 1}, {5, 1, 2}, {13, 1, 6}, {2, 3, 0}}) {
      outputs.push_back(net.pool(x, size, stride, pad, kind));
    }
    ops::Pool pool(kind, {.kernel_shape = {3, 2}, .strides = {2, 3}, .pads = {1, 0, 0, 1}});
    for (const int option : {1, 2, 3}) {
      pool.ceil_mode = option % 2;
      pool.count_include_pad = kind == ops::Pool::Kind::average ? option / 2 : 0;
      outputs.push_back(net.add(pool, {x}));
    }
  }
  expect_matches_reference(net.finish(outputs));
}

TEST(Program, ArithmeticAgreesWithTheReference) {
  using Kind = ops::Arithmetic::Kind;
  NetBuilder net;
  const ValueId x = net.input(18, 5, 7);
  const ValueId positive = net.add(ops::Activate({Activation::Kind::sigmoid}), {x});
  const ValueId each_channel = net.add(ops::GlobalAveragePool(), {positive});
  ValueIds outputs = {net.batch_norm(x)};
  for (const Kind kind :
       {Kind::add, Kind::subtract, Kind::multiply, Kind::divide, Kind::max, Kind::min}) {
    for (const ValueId other :
         {positive, each_channel, net.slice(positive, 3, 4), net.random({18, 1, 1}, 1, 2),
          net.random({}, 1, 2), net.random({5, 7}, 1, 2)}) {
      outputs.push_back(net.add(ops::Arithmetic(kind), {x, other}));
      outputs.push_back(net.add(ops::Arithmetic(kind), {other, positive}));
    }
  }
  expect_matches_reference(net.finish(outputs));
}

TEST(Program, RearrangementsAgreeWithTheReference) {
  NetBuilder net;
  const ValueId x = net.input(20, 6, 8);
  const auto resized = [&](ops::Resize op, float y, float across) {
    return net.add(std::move(op),
                   {x, kAbsent, net.graph.add_constant(Tensor::floats({1, 1, y, across}))});
  };
  ops::Resize linear;
  linear.mode = "linear";
  ops::SpaceToDepth to_depth;
  to_depth.blocksize = 2;
  ops::DepthToSpace to_space;
  to_space.blocksize = 2;
  ops::Gather shuffle;
  shuffle.axis = 1;
  const ValueId flat = net.add(ops::Reshape(), {x, net.graph.add_constant(Tensor::ints({20, 48}))});
  const ValueId turned = net.add(
      ops::Reshape(),
      {net.add(ops::Transpose(), {flat}), net.graph.add_constant(Tensor::ints({1, 12, 8, 10}))});
  expect_matches_reference(net.finish(
      {resized(ops::Resize::repeating(), 2, 2), resized(ops::Resize::repeating(), 3, 0.5F),
       resized(linear, 2, 1.5F), net.add(to_depth, {x}), net.add(to_space, {x}),
       net.add(shuffle, {x, net.graph.add_constant(Tensor::ints({19, 0, -2, 0}))}),
       net.slice(x, 1, 5, 2), net.slice(x, 0, 4, 3), flat, net.conv(turned, {4, 3})}));
}

TEST(Program, AttentionAndLocalConvolutionAgreeWithTheReference) {
  NetBuilder net;
  const ValueId x = net.input(60, 10, 9);
  ops::MapAttention attention;
  attention.heads = 2;
  attention.scale = 1.5F;
  const ValueIds parts = {net.slice(x, 0, 10), net.slice(x, 10, 20), net.slice(x, 20, 60)};
  const ValueId whole = net.add(attention, parts);
  attention.areas = 3;
  ops::LocalConv local;
  local.window.pads = {1, 1, 1, 1};
  expect_matches_reference(net.finish({whole, net.add(attention, parts),
                                       net.add(local, {parts[0], net.random({90, 3, 10, 3, 3})})}));
}

TEST(Program, RunsSeparableBlocksRowByRow) {
  NetBuilder net;
  const ValueId x = net.input(2, 120, 112);
  const ValueId wide = net.conv(x, {20, 1, kLeaky});
  const ValueId block = net.sum(x, net.conv(net.conv(wide, {20, 3, kSilu, 1, 20}), {2}));
  const ValueId halved = net.conv(net.conv(block, {21, 1, kSilu}), {21, 3, {}, 2, 21});
  const Graph graph = net.finish({halved});
  expect_matches_reference(graph);
  EXPECT_THAT(Compiled(graph).kernels(),
              ::testing::ElementsAre("expand+depthwise+project", "expand+depthwise"));
}

TEST(Program, ConvolvesACoarseMapBeforeDoublingIt) {
  NetBuilder net;
  const ValueId fine = net.conv(net.input(3, 14, 22), {6});
  const ValueId doubled =
      net.add(ops::Resize::repeating(), {net.conv(fine, {10, 3, {}, 2}), kAbsent,
                                         net.graph.add_constant(Tensor::floats({1, 1, 2, 2}))});
  const Graph graph =
      net.finish({net.conv(net.concat({doubled, fine}), {70, 1, kLeaky}),
                  net.sum(fine, net.conv(net.concat({fine, doubled}), {6, 1, kSilu}))});
  expect_matches_reference(graph);
  EXPECT_THAT(Compiled(graph).kernels(), Not(Contains("resize")));
  const Tensor input = random_tensor({1, 3, 14, 22}, 7);
  EXPECT_LT(relative_error(run_reference(hoist_upsampling(fuse_convolutions(graph)), {input})[0],
                           run_reference(graph, {input})[0]),
            1e-5);
}

TEST(Program, SeededGraphsAgreeWithTheReference) {
  for (uint32_t seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    NetBuilder net;
    ValueIds maps = {net.input(5, 6, 6)};
    const auto below = [&](int64_t end) { return static_cast<int>(random() % end); };
    for (int layer = 0; layer < 14; ++layer) {
      const ValueId x = maps[std::max(below(std::ssize(maps)), below(std::ssize(maps)))];
      const ValueId other = maps[below(std::ssize(maps))];
      const auto channels = static_cast<int>(net.graph.shape(x)[1]);
      const int cut = below(channels);
      switch (below(6)) {
        case 0:
          maps.push_back(net.concat({x, other}));
          break;
        case 1:
          maps.push_back(net.slice(x, cut, channels));
          break;
        case 2:
          maps.push_back(net.sum(x, net.conv(other, {channels, 3})));
          break;
        case 3:
          maps.push_back(net.concat({other, net.slice(x, 0, cut + 1), net.pool(x, 3, 1, 1)}));
          break;
        case 4:
          maps.push_back(net.batch_norm(net.conv(x, {channels, 3, {}, 1, channels})));
          break;
        default:
          maps.push_back(net.conv(x, {cut + 2, 1, kLeaky}));
      }
    }
    expect_matches_reference(net.finish({maps.back(), maps[9], maps[12]}));
  }
}

TEST(Program, OtherInputSizesShareTheWeights) {
  NetBuilder net;
  const ValueId pooled = net.pool(net.conv(net.input(4, 12, 12), {8, 3, kLeaky}), 2, 2);
  const Graph graph = net.finish({net.conv(pooled, {6, 3})});
  const cpu::Compiler compiler(cpu::Int16Use::none);
  for (const Shape& shape : {Shape{1, 4, 12, 12}, Shape{1, 4, 6, 20}, Shape{1, 4, 7, 9}}) {
    const Graph resized = extract(graph, graph.inputs(), graph.outputs(), shape);
    Compiled compiled(resized, {}, compiler);
    EXPECT_LT(relative_error(compiled.run()[0], run_reference(resized, {compiled.input})[0]), 3e-5);
  }
}

TEST(Precision, KeepsInt16FromTheLayersThatMagnifyItsErrors) {
  NetBuilder net;
  const ValueId early = net.conv(net.input(2, 32, 32), {2, 1, {}, 8});
  const ValueId attended = net.conv(net.add(ops::MapAttention(), {early, early, early}), {2});
  const ValueId pooled = net.conv(net.concat({attended, net.pool(attended, 3, 1, 1)}), {2});
  const ValueId coarse = net.conv(pooled, {2, 1, {}, 2});
  const auto bearing = [&](cpu::Int16Use use) {
    const std::vector<bool> bears = cpu::nodes_that_bear_int16(net.graph, use);
    ValueIds convolutions = {early, attended, pooled, coarse};
    std::erase_if(convolutions, [&](ValueId id) { return !bears[net.graph.value(id).producer]; });
    return convolutions;
  };
  EXPECT_EQ(bearing(cpu::Int16Use::all), (ValueIds{attended, coarse}));
  EXPECT_EQ(bearing(cpu::Int16Use::fine_maps), ValueIds{attended});
  EXPECT_EQ(bearing(cpu::Int16Use::none), ValueIds{});
}

TEST(LazyHeads, GiveTheDenseValuesAtExactlyTheCellsThatPass) {
  NetBuilder net;
  const ValueId x = net.conv(net.input(8, 24, 20), {16, 3, kSilu});
  const ValueId boxes = net.conv(net.conv(net.conv(x, {16, 3, kSilu}), {16, 3, {}, 1, 16}), {4});
  const Graph graph = net.finish({net.conv(x, {14}), boxes, net.conv(x, {3})});
  const std::vector<std::optional<Gate>> gates = {Gate{0, {4, 11}}, Gate{2, {0, 1, 2}, true, {1}}};
  const std::vector<Tensor> dense = run_reference(graph, {random_tensor({1, 8, 24, 20}, 7)});
  const auto at = [](const Tensor& map, int64_t channel, int cell) {
    return map.values<float>()[channel * 480 + cell];
  };

  for_each_instruction_set([&] {
    Compiled compiled(graph, gates);
    for (const float confidence : {1.0F, 0.8F, 0.7F, 0.6F, 0.5F, 0.0F}) {
      const std::vector<Tensor> lazy = compiled.run(confidence);
      for (const int head : {0, 1}) {
        const Gate& gate = *gates[head];
        std::vector<int> passing;
        for (int cell = 0; cell < 480; ++cell) {
          const auto passes = [&](int channel) {
            return 1 / (1 + std::exp(-at(dense[gate.output], channel, cell))) > confidence;
          };
          if (std::ranges::any_of(gate.channels, passes)) passing.push_back(cell);
        }
        ASSERT_EQ(*compiled.execution->open_cells(head), passing) << confidence;
        for (const int cell : passing) {
          for (int64_t channel = 0; channel < dense[head].dim(1); ++channel) {
            ASSERT_NEAR(at(lazy[head], channel, cell), at(dense[head], channel, cell), 2e-5);
          }
        }
      }
    }
  });
  Compiled compiled(graph, gates);
  EXPECT_THAT(compiled.kernels(0.8F), Contains(HasSubstr("passing cells")).Times(4));
  EXPECT_THAT(compiled.kernels(0.0F), Not(Contains(HasSubstr("passing cells"))));
}

}  // namespace
}  // namespace oncelook::testing
