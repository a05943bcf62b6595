#include "graph/op.h"

#include "base/error.h"

namespace oncelook {

const Tensor& Operands::operator[](size_t index) const {
  if (!has(index)) fail(ErrorCode::bad_model, "input {} is missing", index);
  return tensors_[index];
}

const Tensor& Operands::floats(size_t index, int rank) const {
  const Tensor& tensor = (*this)[index];
  if (tensor.dtype() != DType::f32) {
    fail(ErrorCode::bad_model, "input {} must hold floats, but holds integers", index);
  }
  if (rank >= 0 && tensor.rank() != rank) {
    fail(ErrorCode::bad_model, "input {} must have {} axes, but is {}", index, rank,
         to_string(tensor.shape()));
  }
  return tensor;
}

const Tensor& Operands::known(size_t index, DType dtype) const {
  const Tensor& tensor = (*this)[index];
  if (tensor.dtype() != dtype) {
    fail(ErrorCode::bad_model, "input {} must hold {}", index,
         dtype == DType::f32 ? "floats" : "integers");
  }
  if (!tensor.has_values()) {
    fail(ErrorCode::unsupported, "input {} must be a constant, but depends on the picture", index);
  }
  return tensor;
}

Shape Operands::known_ints(size_t index) const {
  const std::span<const int64_t> values = known(index, DType::i64).values<int64_t>();
  return {values.begin(), values.end()};
}

std::vector<Tensor> Op::evaluate(const std::vector<Tensor>& in) const {
  std::vector<Tensor> out;
  for (TensorType& type : infer(in)) out.push_back(Tensor::zeros(std::move(type)));
  reference(in, out);
  return out;
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::bad_model, "axis {} is out of range for a tensor of {} axes", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace oncelook
