// Arithmetic, comparisons, reductions and matrix products.
#include <numeric>

#include "base/error.h"
#include "formats/onnx/import/importer.h"
#include "formats/onnx/import/stored_tensor.h"
#include "ops/elementwise.h"
#include "ops/lanes.h"
#include "ops/matmul.h"
#include "ops/pool.h"

namespace oncelook::onnx {
namespace {

ValueId number_like(Builder& b, ValueId x, int value) {
  return b.dtype(x) == DType::f32 ? b.scalar(static_cast<float>(value)) : b.integer(value);
}

ValueId is_zero(Builder& b, ValueId x) {
  return b.apply(ops::Binary(ops::Binary::Kind::equal), {x, number_like(b, x, 0)});
}

ValueId import_cast(NodeReader& n) {
  n.ignore({"saturate", "round_mode"});  // These are for 8-bit floats.
  const auto to = n.attribute<int64_t>("to", 0);
  if (to == proto::TensorProto::BOOL) return is_zero(n.b, is_zero(n.b, n[0]));
  return n.b.cast(n[0], held_type(to));
}

ValueId import_reduce(NodeReader& n, const ops::Reduce& op) {
  ValueId x = n[0];
  Shape axes = n.list("axes", 1).value_or(Shape{});
  if (n.attribute<int64_t>("noop_with_empty_axes", 0) == 0 && axes.empty()) {
    axes.resize(n.b.rank(x));
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (int64_t& axis : axes) axis = resolve_axis(axis, n.b.rank(x));
  std::ranges::sort(axes);
  if (op.kind == ops::Reduce::Kind::mean && n.b.rank(x) == 4 && axes == Shape{2, 3}) {
    x = n.b.apply(ops::GlobalAveragePool(), {x});
  } else {
    for (const int64_t axis : axes) x = n.b.apply(op, {x, n.b.ints({axis})});
  }
  return n.attribute<int64_t>("keepdims", 1) != 0 ? x : squeeze(n.b, x, axes);
}

// A vector counts as a row on the left and as a column on the right.
ValueId import_matmul(NodeReader& n) {
  const bool row = n.b.rank(n[0]) == 1;
  const bool column = n.b.rank(n[1]) == 1;
  const ValueId left = row ? n.b.reshape(n[0], {1, -1}) : n[0];
  const ValueId right = column ? n.b.reshape(n[1], {-1, 1}) : n[1];
  Shape added;
  if (row) added.push_back(-2);
  if (column) added.push_back(-1);
  return squeeze(n.b, n.b.apply(ops::MatMul(), {left, right}), added);
}

ValueId import_gemm(NodeReader& n) {
  const auto operand = [&](int index, std::string_view transposed) {
    return n.attribute<int64_t>(transposed, 0) != 0 ? n.b.transpose(n[index], {1, 0}) : n[index];
  };
  const ValueId product = n.b.apply(ops::MatMul(), {operand(0, "transA"), operand(1, "transB")});
  const ValueId scaled = n.b.mul(product, n.b.scalar(n.attribute("alpha", 1.0F)));
  const ValueId beta = n.b.scalar(n.attribute("beta", 1.0F));
  return n.has(2) ? n.b.add(scaled, n.b.mul(n[2], beta)) : scaled;
}

void add_arithmetic(Registry& registry) {
  using Kind = ops::Arithmetic::Kind;
  for (const Kind kind : {Kind::add, Kind::subtract, Kind::multiply, Kind::divide}) {
    registry.add(ops::Arithmetic(kind));
  }
  for (const auto& [name, which] : {std::pair{"Sum", Kind::add},
                                    {"Max", Kind::max},
                                    {"Min", Kind::min},
                                    {"Or", Kind::max},
                                    {"And", Kind::min}}) {
    registry.add(name, [kind = which](NodeReader& n) {
      ValueId result = n[0];
      for (int i = 1; i < n.node.input_size(); ++i) result = n.b.arithmetic(kind, result, n[i]);
      return result;
    });
  }
  registry.add("Neg", [](NodeReader& n) { return n.b.mul(n[0], number_like(n.b, n[0], -1)); });
  registry.add("Reciprocal", [](NodeReader& n) { return n.b.div(n.b.scalar(1), n[0]); });
  registry.add("Not", [](NodeReader& n) { return is_zero(n.b, n[0]); });
}

}  // namespace

ValueId softmax_of_opset(NodeReader& n, int64_t opset) {
  if (opset >= 13) return n.b.apply(n.configured(ops::Softmax()), {n[0]});
  // Until then, all the axes from `axis` on made one lane.
  const Shape shape = n.b.shape(n[0]);
  const int axis = resolve_axis(n.attribute<int64_t>("axis", 1), n.b.rank(n[0]));
  Shape lanes(shape.begin(), shape.begin() + axis);
  lanes.push_back(element_count({shape.begin() + axis, shape.end()}));
  return n.b.reshape(n.b.softmax(n.b.reshape(n[0], lanes), -1), shape);
}

void add_math_operators(Registry& registry) {
  add_arithmetic(registry);
  using Unary = ops::Unary::Kind;
  for (const Unary kind : {Unary::exp, Unary::log, Unary::sqrt, Unary::softplus, Unary::sin,
                           Unary::cos, Unary::erf, Unary::floor, Unary::ceil, Unary::round}) {
    registry.add(ops::Unary(kind));
  }
  registry.add("Abs", [](NodeReader& n) {
    return n.b.arithmetic(ops::Arithmetic::Kind::max, n[0],
                          n.b.mul(n[0], number_like(n.b, n[0], -1)));
  });
  using Binary = ops::Binary::Kind;
  for (const Binary kind : {Binary::modulo, Binary::equal, Binary::greater,
                            Binary::greater_or_equal, Binary::less, Binary::less_or_equal}) {
    registry.add(ops::Binary(kind));
  }
  registry.add("Pow", [](NodeReader& n) {
    return n.b.apply(ops::Binary(Binary::power), {n[0], n.b.cast(n[1], n.b.dtype(n[0]))});
  });
  using Reduce = ops::Reduce::Kind;
  for (const Reduce kind : {Reduce::max, Reduce::min, Reduce::sum, Reduce::mean, Reduce::product}) {
    const ops::Reduce op(kind);
    registry.add(op.name(), [op](NodeReader& n) { return import_reduce(n, op); });
  }
  registry.add(ops::Where());
  registry.add("Cast", import_cast);
  registry.add("CastLike", [](NodeReader& n) { return n.b.cast(n[0], n.b.dtype(n[1])); });
  registry.add("Softmax", [](NodeReader& n) { return softmax_of_opset(n, n.importer.opset()); });
  registry.add("MatMul", import_matmul);
  registry.add("Gemm", import_gemm);
}

}  // namespace oncelook::onnx
