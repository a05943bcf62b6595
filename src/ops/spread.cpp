#include "ops/spread.h"

#include <cmath>
#include <numeric>

#include "base/error.h"
#include "ops/arithmetic.h"
#include "ops/reorder.h"

namespace oncelook::ops {
namespace {

double range_operand(Operands in, size_t index) {
  const Tensor& tensor = in.known(index, in[0].dtype());
  if (tensor.size() != 1) fail(ErrorCode::bad_model, "input {} must be one number", index);
  return tensor.dtype() == DType::f32 ? double{tensor.values<float>()[0]}
                                      : static_cast<double>(tensor.values<int64_t>()[0]);
}

}  // namespace

Tensor broadcast_to(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  Tensor result = Tensor::zeros({tensor.dtype(), shape});
  copy_strided(tensor, shape, broadcast_strides(tensor.shape(), shape), 0, result);
  return result;
}

TensorTypes Expand::infer(Operands in) const {
  return {{in[0].dtype(), broadcast_shape(in[0].shape(), in.known_ints(1))}};
}

void Expand::reference(Operands in, std::span<Tensor> out) const {
  out[0] = broadcast_to(in[0], out[0].shape());
}

TensorTypes Pad::infer(Operands in) const {
  const Shape pads = in.known_ints(1);
  Shape shape = in[0].shape();
  const auto out_of_range = [](int64_t pad) { return pad < 0 || pad > kMaxTensorElements; };
  if (pads.size() != 2 * shape.size() || std::ranges::any_of(pads, out_of_range)) {
    fail(ErrorCode::unsupported, "pads must be {} counts of 0 or more, but are {}",
         2 * shape.size(), to_string(pads));
  }
  if (in.has(2) && in.known(2, in[0].dtype()).size() != 1) {
    fail(ErrorCode::bad_model, "the padding's value must be one number");
  }
  for (size_t i = 0; i < pads.size(); ++i) shape[i % shape.size()] += pads[i];
  return {{in[0].dtype(), shape}};
}

void Pad::reference(Operands in, std::span<Tensor> out) const {
  const Shape strides = row_major_strides(out[0].shape());
  const int64_t first = std::inner_product(strides.begin(), strides.end(),
                                           in[1].values<int64_t>().begin(), int64_t{0});
  with_element_type(in[0].dtype(), [&]<typename T>(T) {
    const std::span<T> padded = out[0].mutable_values<T>();
    if (in.has(2)) std::ranges::fill(padded, in[2].values<T>()[0]);
    const T* next = in[0].values<T>().data();
    for_each_offset(in[0].shape(), strides, first, [&](int64_t at) { padded[at] = *next++; });
  });
}

TensorTypes Range::infer(Operands in) const {
  const double count =
      std::ceil((range_operand(in, 1) - range_operand(in, 0)) / range_operand(in, 2));
  if (!(count <= kMaxTensorElements)) {
    fail(ErrorCode::too_large, "the range has more than {} values", kMaxTensorElements);
  }
  return {{in[0].dtype(), {static_cast<int64_t>(std::fmax(count, 0))}}};
}

void Range::reference(Operands in, std::span<Tensor> out) const {
  with_element_type(in[0].dtype(), [&]<typename T>(T) {
    const std::span<T> values = out[0].mutable_values<T>();
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = i == 0 ? in[0].values<T>()[0] : values[i - 1] + in[2].values<T>()[0];
    }
  });
}

}  // namespace oncelook::ops
