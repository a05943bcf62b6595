#pragma once

#include "graph/op.h"

// Operators that find, read or write single elements. Decodes pick their boxes with them.
namespace oncelook::ops {

/// Inputs: x, and for each output element its position along `axis`.
struct GatherElements final : Op {
  int64_t axis = 0;

  std::string_view name() const override { return "GatherElements"; }
  void attributes(AttributeVisitor& visit) override { visit("axis", axis); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Inputs: x, and indices whose last axis holds positions along the first axes of x.
struct GatherNd final : Op {
  std::string_view name() const override { return "GatherND"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Inputs: x, indices as GatherNd takes them, and the values that replace those parts of x.
struct ScatterNd final : Op {
  std::string_view name() const override { return "ScatterND"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// The positions of the integers that are not 0, a row for each axis. The output's shape depends on
/// the values, so they must be known.
struct NonZero final : Op {
  std::string_view name() const override { return "NonZero"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

}  // namespace oncelook::ops
