// The references are the oracles of every kernel, so their values here are worked out on paper.

#include <rapidcheck.h>

#include <cmath>
#include <numeric>

#include "ops/activate.h"
#include "ops/arithmetic.h"
#include "ops/attention.h"
#include "ops/batch_norm.h"
#include "ops/conv.h"
#include "ops/pool.h"
#include "ops/reorder.h"
#include "ops/resize.h"
#include "ops/select.h"
#include "support/support.h"

namespace oncelook::ops {
namespace {

using ::testing::HasSubstr;
using testing::random_tensor;
using testing::relative_error;

Tensor counting(const Shape& shape) {
  std::vector<float> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0.0F);
  return Tensor::of(shape, values);
}

void expect_result(const Op& op, const std::vector<Tensor>& in, const Shape& shape,
                   const std::vector<float>& values) {
  const Tensor out = op.evaluate(in).at(0);
  ASSERT_EQ(out.shape(), shape) << op.name();
  EXPECT_THAT(std::vector(out.values<float>().begin(), out.values<float>().end()),
              ::testing::Pointwise(::testing::FloatNear(1e-5), values))
      << op.name();
}

std::string refusal_of(const Op& op, const std::vector<Tensor>& in) {
  return testing::error_of([&] { op.evaluate(in); });
}

TEST(Activate, FollowsEachFormula) {
  using enum Activation::Kind;
  const Tensor x = Tensor::floats({-100, -1, 2, 100});
  expect_result(Activate({leaky, 0.1F}), {x}, {4}, {-10, -0.1F, 2, 100});
  expect_result(Activate({clip, 0, 6}), {x}, {4}, {0, 0, 2, 6});
  expect_result(Activate({sigmoid}), {x}, {4}, {0, 0.268941F, 0.880797F, 1});
  expect_result(Activate({silu}), {x}, {4}, {0, -0.268941F, 1.761594F, 100});
  expect_result(Activate({mish}), {x}, {4}, {0, -0.303401F, 1.943959F, 100});
  expect_result(Activate({elu, 2}), {x}, {4}, {-2, -1.264241F, 2, 100});
  expect_result(Activate({hard_swish}), {x}, {4}, {0, -1.0F / 3, 5.0F / 3, 100});
}

TEST(Arithmetic, BroadcastsBothOperands) {
  const Arithmetic subtract(Arithmetic::Kind::subtract);
  expect_result(subtract, {counting({2, 1}), counting({3})}, {2, 3}, {0, -1, -2, 1, 0, -1});
  EXPECT_THAT(
      refusal_of(Arithmetic(Arithmetic::Kind::divide), {Tensor::ints({1}), Tensor::ints({0})}),
      HasSubstr("divided by 0"));
}

TEST(BatchNorm, PutsEpsilonUnderTheRoot) {
  BatchNorm norm;
  norm.epsilon = 1;
  expect_result(norm,
                {counting({1, 2, 1, 2}), Tensor::floats({2, 3}), Tensor::floats({10, 20}),
                 Tensor::floats({1, 0}), Tensor::floats({3, 8})},
                {1, 2, 1, 2}, {9, 10, 22, 23});
}

TEST(Conv, CorrelatesWithStridesPaddingDilationAndGroups) {
  const Tensor x = counting({1, 1, 3, 3});
  const Tensor kernel = Tensor::of<float>({1, 1, 2, 2}, {1, 0, 0, 10});
  Conv conv;
  expect_result(conv, {x, kernel, Tensor::floats({0.5F})}, {1, 1, 2, 2}, {40.5, 51.5, 73.5, 84.5});
  conv.window = {.strides = {2, 2}, .pads = {1, 0, 0, 1}};
  expect_result(conv, {x, kernel}, {1, 1, 2, 2}, {10, 0, 73, 5});
  conv.window = {.dilations = {2, 2}};
  expect_result(conv, {x, kernel}, {1, 1, 1, 1}, {80});
  conv.window = {.auto_pad = "SAME_LOWER"};
  expect_result(conv, {x, kernel}, {1, 1, 3, 3}, {0, 10, 20, 30, 40, 51, 60, 73, 84});
  conv.window = {};
  conv.group = 2;
  expect_result(conv, {counting({1, 4, 1, 1}), counting({2, 2, 1, 1})}, {1, 2, 1, 1}, {1, 13});
  EXPECT_THAT(refusal_of(conv, {x, kernel}), HasSubstr("do not fit"));
}

TEST(LocalConv, WithOneKernelEverywhereIsAConvolution) {
  EXPECT_TRUE(rc::check([](uint8_t seed) {
    const auto from = [](int low, int end) { return *rc::gen::inRange<int64_t>(low, end); };
    Conv conv;
    conv.window = {.strides = {from(1, 3), from(1, 3)}, .pads = {from(0, 2), 0, 1, from(0, 2)}};
    const Tensor x = random_tensor({2, 3, from(3, 7), from(3, 7)}, seed);
    const Tensor kernel = random_tensor({2, 3, 3, 2}, seed + 1);
    const Tensor expected = conv.evaluate({x, kernel})[0];
    Concat stack;
    stack.axis = 0;
    const std::vector copies(expected.dim(2) * expected.dim(3), kernel.reshaped({1, 2, 3, 3, 2}));
    LocalConv local;
    local.window = conv.window;
    RC_ASSERT(relative_error(local.evaluate({x, stack.evaluate(copies)[0]})[0], expected) == 0);
  }));
  expect_result(LocalConv(), {counting({1, 1, 1, 2}), counting({2, 2, 1, 1, 1})}, {1, 2, 1, 2},
                {0, 2, 0, 3});
}

TEST(Pool, SkipsCellsOutsideTheMap) {
  const Tensor x = Tensor::of<float>({1, 1, 1, 3}, {-1, -2, -6});
  const WindowAttributes pair{.kernel_shape = {1, 2}, .pads = {0, 0, 0, 1}};
  expect_result(Pool(Pool::Kind::max, pair), {x}, {1, 1, 1, 3}, {-1, -2, -6});
  Pool mean(Pool::Kind::average, pair);
  expect_result(mean, {x}, {1, 1, 1, 3}, {-1.5, -4, -6});
  mean.count_include_pad = 1;
  expect_result(mean, {x}, {1, 1, 1, 3}, {-1.5, -4, -3});
  mean.window = {.kernel_shape = {1, 2}, .strides = {1, 2}};
  mean.ceil_mode = 1;
  expect_result(mean, {x}, {1, 1, 1, 2}, {-1.5, -6});
  expect_result(GlobalAveragePool(), {counting({1, 2, 1, 2})}, {1, 2, 1, 1}, {0.5, 2.5});
}

TEST(Resize, RepeatsOrInterpolates) {
  const std::vector<Tensor> in{counting({1, 1, 1, 2}), {}, Tensor::floats({1, 1, 1, 2})};
  expect_result(Resize::repeating(), in, {1, 1, 1, 4}, {0, 0, 1, 1});
  Resize linear;
  linear.mode = "linear";
  expect_result(linear, in, {1, 1, 1, 4}, {0, 0.25, 0.75, 1});
  linear.coordinate_transformation_mode = "align_corners";
  expect_result(linear, {in[0], {}, {}, Tensor::ints({1, 1, 1, 3})}, {1, 1, 1, 3}, {0, 0.5, 1});
}

TEST(Reorder, MovesEveryElement) {
  expect_result(Reshape(), {counting({2, 1, 2}), Tensor::ints({0, -1})}, {2, 2}, {0, 1, 2, 3});
  expect_result(Transpose(), {counting({2, 3})}, {3, 2}, {0, 3, 1, 4, 2, 5});
  SpaceToDepth blocks;
  blocks.blocksize = 2;
  expect_result(blocks, {counting({1, 2, 2, 2})}, {1, 8, 1, 1}, {0, 4, 1, 5, 2, 6, 3, 7});
  EXPECT_THAT(refusal_of(Reshape(), {counting({6}), Tensor::ints({4, -1})}),
              HasSubstr("cannot be"));
  EXPECT_THAT(refusal_of(Transpose({0, 0}), {counting({2, 3})}), HasSubstr("each of the 2 axes"));
}

TEST(Select, CountsFromTheEndAndClamps) {
  const auto one = [](int64_t value) { return Tensor::ints({value}); };
  expect_result(Slice(), {counting({5}), one(-1), one(INT64_MIN), one(0), one(-2)}, {3}, {4, 2, 0});
  expect_result(Slice(), {counting({5}), one(3), one(INT64_MAX)}, {2}, {3, 4});
  Gather gather;
  gather.axis = 1;
  expect_result(gather, {counting({2, 3}), Tensor::ints({-1, 0})}, {2, 2}, {2, 0, 5, 3});
  EXPECT_THAT(refusal_of(gather, {counting({2, 3}), one(3)}), HasSubstr("out of range"));
}

TEST(Select, ConcatUndoesSlice) {
  EXPECT_TRUE(rc::check([](uint8_t seed, int8_t cut) {
    const Tensor x = random_tensor({3, 4, 5}, seed);
    Concat concat;
    concat.axis = seed % 6 - 3;
    const auto part = [&](int64_t start, int64_t end) {
      return Slice().evaluate(
          {x, Tensor::ints({start}), Tensor::ints({end}), Tensor::ints({concat.axis})})[0];
    };
    RC_ASSERT(relative_error(concat.evaluate({part(0, cut % 7), part(cut % 7, 9)})[0], x) == 0);
  }));
}

TEST(MapAttention, MixesValuesWithinAnArea) {
  const Tensor queries = Tensor::of<float>({1, 1, 1, 4}, {0, 1, 0, 2});
  const Tensor keys = Tensor::of<float>({1, 1, 1, 4}, {0, std::log(9.0F), 0, std::log(9.0F)});
  MapAttention attention;
  attention.areas = 2;
  attention.scale = 0.5F;
  expect_result(attention, {queries, keys, counting({1, 1, 1, 4})}, {1, 1, 1, 4},
                {0.5, 0.75, 2.5, 2.9F});
}

}  // namespace
}  // namespace oncelook::ops
