#pragma once

#include "graph/op.h"

// Operators that work on each lane of a tensor: the elements that differ only along one axis.
namespace oncelook::ops {

struct Softmax final : Op {
  int64_t axis = -1;

  std::string_view name() const override { return "Softmax"; }
  void attributes(AttributeVisitor& visit) override { visit("axis", axis); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Inputs: x, and a list of the one axis to reduce. That axis stays, with a length of 1.
struct Reduce final : Op {
  enum class Kind { max, min, sum, mean, product };
  Kind kind;

  explicit Reduce(Kind which) : kind(which) {}

  std::string_view name() const override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;

  static int axis(Operands in);
};

/// Inputs: x and k. Outputs: the k best of each lane in order, and their positions. Of equal values
/// the earlier comes first, and NaN comes last.
struct TopK final : Op {
  int64_t axis = -1;
  int64_t largest = 1;

  std::string_view name() const override { return "TopK"; }
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

}  // namespace oncelook::ops
