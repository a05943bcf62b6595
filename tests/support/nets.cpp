#include "support/nets.h"

#include <cmath>

#include "ops/activate.h"
#include "ops/arithmetic.h"
#include "ops/batch_norm.h"
#include "ops/conv.h"
#include "ops/select.h"
#include "support/support.h"

namespace oncelook::testing {

ValueId NetBuilder::input(int channels, int height, int width) {
  return graph.add_input("picture", {DType::f32, {1, channels, height, width}});
}

ValueId NetBuilder::random(const Shape& shape, float low, float high) {
  return graph.add_constant(random_tensor(shape, seed++, low, high));
}

ValueId NetBuilder::conv(ValueId x, const ConvShape& shape) {
  const int64_t channels = graph.shape(x)[1] / shape.groups;
  const float bound = std::sqrt(4.0F / static_cast<float>(channels * shape.size * shape.size));
  ops::Conv op;
  op.group = shape.groups;
  op.window.strides = {shape.stride, shape.stride};
  op.window.pads = Shape(4, shape.size / 2);
  const ValueId weights = random({shape.filters, channels, shape.size, shape.size}, -bound, bound);
  const ValueId y = add(op, {x, weights, random({shape.filters}, -0.2F, 0.2F)});
  return shape.activation.is_linear() ? y : add(ops::Activate(shape.activation), {y});
}

ValueId NetBuilder::batch_norm(ValueId x) {
  const Shape each = {graph.shape(x)[1]};
  return add(ops::BatchNorm(),
             {x, random(each), random(each), random(each), random(each, 0.5F, 2)});
}

ValueId NetBuilder::sum(ValueId a, ValueId b) {
  return add(ops::Arithmetic(ops::Arithmetic::Kind::add), {a, b});
}

ValueId NetBuilder::pool(ValueId x, int size, int stride, int pad, ops::Pool::Kind kind) {
  return add(
      ops::Pool(kind,
                {.kernel_shape = {size, size}, .strides = {stride, stride}, .pads = Shape(4, pad)}),
      {x});
}

ValueId NetBuilder::concat(const ValueIds& parts) {
  return add(ops::Concat(), parts);
}

ValueId NetBuilder::slice(ValueId x, int first, int end, int axis) {
  const auto one = [this](int value) { return graph.add_constant(Tensor::ints({value})); };
  return add(ops::Slice(), {x, one(first), one(end), one(axis)});
}

Graph NetBuilder::finish(const ValueIds& outputs) {
  for (const ValueId id : outputs) graph.add_output(id);
  return graph;
}

}  // namespace oncelook::testing
