#pragma once

#include "graph/op.h"

// Operators whose output is larger than their input.
namespace oncelook::ops {

/// Inputs: x, and a shape that it is broadcast with.
struct Expand final : Op {
  std::string_view name() const override { return "Expand"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Inputs: x, the cells to add before each axis and then after each, and optionally their value.
struct Pad final : Op {
  std::string_view name() const override { return "Pad"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Inputs: start, limit and step.
struct Range final : Op {
  std::string_view name() const override { return "Range"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// `tensor` repeated to fill `shape`, with which it must broadcast.
Tensor broadcast_to(const Tensor& tensor, const Shape& shape);

}  // namespace oncelook::ops
