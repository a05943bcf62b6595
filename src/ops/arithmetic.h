#pragma once

#include "graph/op.h"

namespace oncelook::ops {

/// The shape that NumPy's broadcasting gives. Throws Error if the two do not agree.
Shape broadcast_shape(const Shape& a, const Shape& b);

/// Strides that read a row-major tensor of shape `from` as if it had been broadcast to `to`.
Shape broadcast_strides(const Shape& from, const Shape& to);

/// Combines two tensors of one element type, with broadcasting.
struct Arithmetic final : Op {
  enum class Kind { add, subtract, multiply, divide, max, min };
  Kind kind;

  explicit Arithmetic(Kind which) : kind(which) {}

  std::string_view name() const override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

}  // namespace oncelook::ops
