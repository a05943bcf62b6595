#include <fmt/core.h>

#include <random>

#include "cpu/conv/choose.h"
#include "cpu/harness.h"
#include "cpu/kernels/product.h"
#include "ops/fused_conv.h"
#include "support/nets.h"

namespace oncelook::testing {
namespace {

using namespace cpu;

constexpr double kFloatError = 1e-5;
constexpr double kInt16Error = 3e-3;

struct ConvCase {
  int channels;
  int filters;
  int height;
  int width;
  Window window;
  Activation activation;
  struct {
    bool residual = false;
    bool pooled = false;
    int groups = 1;
    int gap = 0;
  } with;
};

Window square(int size, int stride = 1, int dilation = 1) {
  const WindowAxis axis{size, stride, dilation, size / 2 * dilation, size / 2 * dilation};
  return {axis, axis};
}

// A layer on seeded values, with the plain reference's result.
class ConvTrial {
 public:
  explicit ConvTrial(const ConvCase& c)
      : layer{c.window,
              c.with.groups,
              random_tensor(
                  {c.filters, c.channels / c.with.groups, c.window.y.size, c.window.x.size}, 1),
              random_tensor({c.filters}, 2, -0.3F, 0.3F),
              random_tensor({c.filters}, 3),
              c.activation,
              c.with.pooled},
        input(random_tensor({1, c.channels, c.height, c.width}, 4)),
        gap_(c.with.gap) {
    const auto& [y, x] = c.window;
    op_.conv.group = c.with.groups;
    op_.conv.window = {.strides = {y.stride, x.stride},
                       .dilations = {y.dilation, x.dilation},
                       .pads = {y.pad_before, x.pad_before, y.pad_after, x.pad_after}};
    op_.activation = c.activation;
    op_.pooled = c.with.pooled;
    if (c.with.residual) residual_ = random_tensor(op_.infer(operands())[0].shape, 5);
    update();
  }

  void update() { expected = op_.evaluate(operands())[0]; }

  // `compute` gets the maps. Nothing may be written outside the output.
  Tensor run(FunctionRef<void(const ConvMaps&)> compute) const {
    GuardedMap in(input, gap_);
    GuardedMap out(expected.shape(), gap_);
    GuardedMap residual(residual_.present() ? residual_ : expected, gap_ + 1);
    compute({in.map(), out.map(), residual_.present() ? residual.map().pixels : Pixels{}});
    EXPECT_LE(out.written(), expected.size());
    return out.tensor();
  }

  Tensor run(FunctionRef<std::unique_ptr<Convolution>(Packer&)> make,
             ThreadPool& pool = ThreadPool::serial()) const {
    Arena arena;
    Workers workers;
    workers.attach(pool);
    Packer packer{arena, workers};
    const std::unique_ptr<Convolution> packed = make(packer);
    return run(FunctionRef<void(const ConvMaps&)>(
        [&](const ConvMaps& maps) { packed->run(maps, workers); }));
  }

  Tensor run_with(Algorithm algorithm, ThreadPool& pool = ThreadPool::serial()) const {
    return run([&](Packer& packer) { return make_convolution(layer, algorithm, packer); }, pool);
  }

  Tensor run_fastest() const {
    return run([&](Packer& packer) { return make_fastest_convolution(layer, false, 8, 8, packer); },
               ThreadPool::serial());
  }

  void expect_every_algorithm_agrees() const {
    for_each_instruction_set([&] {
      for (const Algorithm algorithm : algorithms_for(layer, true)) {
        EXPECT_LT(relative_error(run_with(algorithm), expected),
                  algorithm.int16 ? kInt16Error : kFloatError)
            << "scheme " << algorithm.scheme << ", int16 " << algorithm.int16;
      }
    });
  }

  ConvLayer layer;
  Tensor input;
  Tensor expected;

 private:
  std::vector<Tensor> operands() const {
    return {input, layer.weights, layer.factor, layer.bias, residual_};
  }

  ops::FusedConv op_;
  Tensor residual_;
  int gap_;
};

TEST(Convolution, EveryTileOfTheProductAgreesWithTheReference) {
  for (const int filters : {1, 3, 8, 16, 19, 32, 41, 48, 57, 64, 81}) {
    for (int cells = 1; cells <= 9; ++cells) {
      SCOPED_TRACE(fmt::format("{} filters, {} cells", filters, cells));
      ConvTrial({6, filters, 1, cells, {}, kLeaky, {.gap = 1}}).expect_every_algorithm_agrees();
    }
  }
}

TEST(Convolution, EveryAlgorithmAgreesWithTheReference) {
  const Activation mish{Activation::Kind::mish};
  const WindowAxis lopsided{3, 2, 1, 0, 1};
  const std::vector<ConvCase> cases = {
      {34, 70, 13, 13, square(3), kLeaky},
      {16, 16, 17, 21, square(3), kSilu, {.residual = true, .gap = 16}},
      {18, 21, 25, 23, square(3, 2), mish, {.residual = true, .gap = 3}},
      {32, 24, 24, 26, square(3, 2), kLeaky},
      {3, 16, 20, 28, square(3), kLeaky, {.pooled = true}},
      {20, 70, 14, 10, square(3), kLeaky, {.pooled = true, .gap = 2}},
      {8, 20, 6, 10, {}, {}, {.pooled = true}},
      {3, 12, 16, 20, {{6, 2, 1, 2, 2}, {6, 2, 1, 2, 2}}, kSilu},
      {4, 9, 12, 12, {lopsided, lopsided}, kLeaky},
      {6, 5, 9, 11, square(3, 1, 2), {}},
      {2, 3, 1, 1, square(3), {}},
      {2, 3, 2, 2, {{3, 1, 1, 4, 4}, {3, 1, 1, 4, 4}}, {}},
      {50, 33, 3, 3, {{3}, {3}}, kLeaky},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(fmt::format("case {}", i));
    ConvTrial(cases[i]).expect_every_algorithm_agrees();
  }
}

TEST(Convolution, SeededShapesAgreeWithTheReference) {
  std::mt19937 random(1);
  const auto pick = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  for (int round = 0; round < 40; ++round) {
    SCOPED_TRACE(fmt::format("round {}", round));
    const auto axis = [&] {
      return WindowAxis{pick(1, 4), pick(1, 3), pick(1, 2), pick(0, 2), pick(0, 2)};
    };
    const Window window = round % 2 == 0 ? square(3, pick(1, 2)) : Window{axis(), axis()};
    ConvTrial({pick(1, 20),
               pick(1, 20),
               pick(7, 14),
               pick(7, 14),
               window,
               round % 3 == 0 ? kSilu : kLeaky,
               {.residual = pick(0, 1) == 1, .gap = pick(0, 1)}})
        .expect_every_algorithm_agrees();
  }
}

TEST(Convolution, DepthwiseAndGroupedLayersAgreeWithTheReference) {
  std::vector<ConvCase> cases = {{12, 18, 7, 9, square(3), kSilu, {.residual = true, .groups = 3}},
                                 {4, 8, 7, 9, square(3, 2), kLeaky, {.groups = 4}}};
  for (const Window window : {square(1), square(3), square(3, 2), square(5), square(5, 2),
                              square(7), square(3, 1, 2), square(4, 3)}) {
    cases.push_back({35, 35, 9, 23, window, kLeaky, {.groups = 35, .gap = 2}});
    cases.push_back({16, 16, 2, 3, window, kSilu, {.residual = true, .groups = 16}});
  }
  for (size_t i = 0; i < cases.size(); ++i) {
    const ConvTrial trial(cases[i]);
    for_each_instruction_set([&] {
      EXPECT_LT(relative_error(trial.run_fastest(), trial.expected), kFloatError) << "case " << i;
    });
  }
}

// Parallel operands reach the Cauchy-Schwarz bound, and a lone value the largest int16.
TEST(Convolution, Int16SumsCannotOverflow) {
  for (const int nonzero : {4096, 1, 0}) {
    ConvTrial trial({4096, 2, 1, 2, {}, {}});
    for (Tensor* tensor : {&trial.input, &trial.layer.weights}) {
      const std::span<float> values = tensor->mutable_values<float>();
      std::ranges::fill(values, 0.0F);
      std::ranges::fill(values.first(2 * nonzero), -1e6F);
    }
    trial.update();
    for_each_instruction_set([&] {
      if (int16_kernels() == nullptr) return;
      EXPECT_LT(relative_error(trial.run_with({.int16 = true}), trial.expected), kInt16Error);
    });
  }
}

TEST(Convolution, ResultsDoNotDependOnTheThreads) {
  ThreadPool pool(5);
  for (const int stride : {1, 2}) {
    ConvTrial trial({16, 80, 30, 34, square(3, stride), kSilu, {.residual = true}});
    for (const Algorithm algorithm : algorithms_for(trial.layer, true)) {
      trial.layer.narrow_panels = false;
      const Tensor alone = trial.run_with(algorithm);
      trial.layer.narrow_panels = true;
      EXPECT_EQ(relative_error(trial.run_with(algorithm, pool), alone), 0);
    }
  }
}

TEST(Partition, DividesEvenlyAmongManyThreads) {
  for (const int threads : {2, 3, 16, 24, 64}) {
    const Blocks blocks = split_for_threads(6400, 24, 96, 1, threads);
    EXPECT_LE(blocks.largest(), 96);
    EXPECT_GE(blocks.count(), 0.95 * round_up(blocks.count(), threads)) << threads << " threads";
    EXPECT_EQ(blocks.first(blocks.count()), 6400);
  }
}

}  // namespace
}  // namespace oncelook::testing
