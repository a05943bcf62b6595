#pragma once

#include "graph/op.h"

// The element-wise operators of decodes and of shape arithmetic. Truth values are integers.
namespace oncelook::ops {

/// A function of one element that is not an activation.
struct Unary final : Op {
  enum class Kind { exp, log, sqrt, softplus, sin, cos, erf, floor, ceil, round };
  Kind kind;

  explicit Unary(Kind which) : kind(which) {}

  std::string_view name() const override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// A function of two elements, with broadcasting, that is not plain Arithmetic.
struct Binary final : Op {
  enum class Kind { power, modulo, equal, greater, greater_or_equal, less, less_or_equal };
  Kind kind;
  /// Whether a remainder takes the sign of the dividend, not that of the divisor.
  int64_t fmod = 0;

  explicit Binary(Kind which) : kind(which) {}

  std::string_view name() const override;
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Floats become integers by dropping their fractions.
struct Cast final : Op {
  DType to;

  explicit Cast(DType type) : to(type) {}

  std::string_view name() const override { return "Cast"; }
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override { return {{to, in[0].shape()}}; }
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Inputs: a condition, the values for where it holds, and the values for elsewhere.
struct Where final : Op {
  std::string_view name() const override { return "Where"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

}  // namespace oncelook::ops
