// Quantised networks run as their float equivalents: stored integers become the numbers that they
// stand for, and what is computed from the picture is never rounded.
#include <cmath>

#include "base/error.h"
#include "formats/onnx/import/importer.h"
#include "formats/onnx/import/stored_tensor.h"
#include "ops/batch_norm.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/select.h"

namespace oncelook::onnx {
namespace {

// A copy of a constant input that the caller may change. Stored integers go straight to floats.
Tensor float_copy(const NodeReader& n, int index) {
  const proto::TensorProto* stored =
      n.has(index) ? n.importer.stored(n.node.input(index)) : nullptr;
  if (stored != nullptr && held_type(stored->data_type()) == DType::i64) {
    return read_tensor(*stored, n.importer.folder(), DType::f32);
  }
  return TensorView::of(n.known(index, DType::f32)).to_tensor();
}

// Sets each element x to change(x, p), where `parameter` has one p in all or one along `axis`.
template <typename Change>
void change_along(Tensor& tensor, int64_t axis, const Tensor& parameter, const Change& change) {
  int64_t run = tensor.size();
  if (parameter.size() != 1) {
    const int along = resolve_axis(axis, tensor.rank());
    if (parameter.size() != tensor.dim(along)) {
      fail(ErrorCode::bad_model, "1 or {} scales and zero points are needed, not {}",
           tensor.dim(along), parameter.size());
    }
    run = row_major_strides(tensor.shape())[along];
  }
  float* values = tensor.mutable_values<float>().data();
  for (int64_t first = 0; first < tensor.size(); first += run) {
    const float p = parameter.values<float>()[first / run % parameter.size()];
    for (int64_t i = first; i < first + run; ++i) values[i] = change(values[i], p);
  }
}

// Input `index` less its zero point and times its scale. `scale` may be -1.
ValueId dequantised(const NodeReader& n, int index, int scale, int zero, int64_t axis) {
  Tensor values = float_copy(n, index);
  if (n.has(zero)) change_along(values, axis, n.known(zero, DType::f32), std::minus{});
  if (scale >= 0) change_along(values, axis, n.known(scale, DType::f32), std::multiplies{});
  return n.b.constant(values);
}

// An operand of one of the QLinear operators, which its scale and zero point follow.
ValueId real_operand(const NodeReader& n, int index, int64_t axis = 0) {
  const proto::TensorProto* stored =
      n.has(index) ? n.importer.stored(n.node.input(index)) : nullptr;
  if (stored == nullptr && !n.b.is_constant(n[index])) return n[index];
  return dequantised(n, index, index + 1, index + 2, axis);
}

// The lowest and the highest integer of the type of a zero point.
std::pair<float, float> integer_range(const NodeReader& n, int zero) {
  using Stored = proto::TensorProto;
  if (!n.has(zero)) return {0, 255};
  const Stored* stored = n.importer.stored(n.node.input(zero));
  // A zero point in a Constant node has lost its type. PyTorch writes those, for 8 signed bits.
  const int type = stored != nullptr ? stored->data_type() : Stored::INT8;
  if (type == Stored::UINT8) return {0, 255};
  if (type == Stored::UINT16) return {0, 65535};
  return type == Stored::INT16 ? std::pair{-32768.0F, 32767.0F} : std::pair{-128.0F, 127.0F};
}

// Quantisers drop a Relu or a Relu6 where the range of the integers does its work.
ValueId with_implied_relu(const NodeReader& n, ValueId x, int scale) {
  const Graph& graph = n.b.graph();
  const bool is_sum = made_by<ops::Conv>(graph, x) || made_by<ops::BatchNorm>(graph, x) ||
                      made_by<ops::Arithmetic>(graph, x, ops::Arithmetic::Kind::add);
  const auto [lowest, highest] = integer_range(n, scale + 1);
  const Tensor zero = n.has(scale + 1) ? n.known(scale + 1, DType::f32) : Tensor::floats({0});
  const Tensor step = n.known(scale, DType::f32);
  if (!is_sum || n.b.rank(x) != 4 || zero.size() != 1 || step.size() != 1 ||
      zero.values<float>()[0] != lowest) {
    return x;
  }
  const bool six = std::fabs((highest - lowest) * step.values<float>()[0] - 6) < 1e-3F;
  return n.b.activate({six ? Activation::Kind::clip : Activation::Kind::leaky, 0, six ? 6.0F : 0},
                      x);
}

int64_t quantisation_axis(NodeReader& n) {
  n.require("block_size", 0);
  n.ignore({"saturate", "output_dtype", "precision"});
  return n.attribute<int64_t>("axis", 1);
}

ValueId import_quantise(NodeReader& n) {
  const int64_t axis = quantisation_axis(n);
  if (!n.b.is_constant(n[0])) return with_implied_relu(n, n[0], 1);
  Tensor values = float_copy(n, 0);
  change_along(values, axis, n.known(1, DType::f32),
               [](float x, float scale) { return std::nearbyint(x / scale); });
  const std::pair<float, float> range = integer_range(n, 2);
  change_along(
      values, axis, n.has(2) ? n.known(2, DType::f32) : Tensor::floats({0}),
      [&](float x, float zero) { return std::clamp(x + zero, range.first, range.second); });
  return n.b.constant(values);
}

ValueId import_dequantise(NodeReader& n) {
  const int64_t axis = quantisation_axis(n);
  const ValueId x = real_operand(n, 0, axis);
  if (n.b.dtype(x) == DType::f32) return x;
  // The picture itself, in a file that takes bytes.
  const ValueId levels = n.b.cast(x, DType::f32);
  return n.b.mul(n.has(2) ? n.b.sub(levels, n.b.cast(n[2], DType::f32)) : levels, n[1]);
}

ValueId import_linear_conv(NodeReader& n) {
  ValueId bias = kAbsent;
  if (n.has(8)) bias = n.b.mul(n.b.cast(n[8], DType::f32), n.b.mul(n[1], n[4]));
  return with_implied_relu(
      n, n.b.apply(n.configured(ops::Conv()), {n[0], real_operand(n, 3), bias}), 6);
}

ValueId import_linear_concat(NodeReader& n) {
  ValueIds parts;
  for (int index = 2; index < n.node.input_size(); index += 3) {
    parts.push_back(real_operand(n, index));
  }
  return n.b.apply(n.configured(ops::Concat()), parts);
}

}  // namespace

void add_quantised_operators(Registry& registry) {
  registry.add("QuantizeLinear", import_quantise);
  registry.add("DequantizeLinear", import_dequantise);
  registry.add("DynamicQuantizeLinear", [](NodeReader& n) {
    return ValueIds{n[0], n.b.scalar(1), n.b.integer(0)};
  });
  registry.add("ConvInteger", [](NodeReader& n) {
    return n.b.apply(n.configured(ops::Conv()), {n[0], dequantised(n, 1, -1, 3, 0)});
  });
  registry.add("QLinearConv", import_linear_conv);
  registry.add("QLinearConcat", import_linear_concat);
  registry.add("QLinearAdd", [](NodeReader& n) {
    return with_implied_relu(n, n.b.add(real_operand(n, 0), real_operand(n, 3)), 6);
  });
  registry.add("QLinearMul",
               [](NodeReader& n) { return n.b.mul(real_operand(n, 0), real_operand(n, 3)); });
  registry.add("QLinearMatMul", [](NodeReader& n) {
    return n.b.apply(ops::MatMul(), {real_operand(n, 0), real_operand(n, 3, -1)});
  });
  registry.add("QLinearSoftmax", [](NodeReader& n) {
    return softmax_of_opset(n, n.attribute<int64_t>("opset", 13));
  });
  registry.add("QLinearSigmoid", [](NodeReader& n) { return n.b.sigmoid(n[0]); });
  registry.add("QLinearLeakyRelu", [](NodeReader& n) {
    return n.b.activate({Activation::Kind::leaky, n.attribute("alpha", 0.01F)}, n[0]);
  });
}

}  // namespace oncelook::onnx
