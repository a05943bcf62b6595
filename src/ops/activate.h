#pragma once

#include "base/activation.h"
#include "graph/op.h"

namespace oncelook::ops {

/// Applies an activation to each element. Its name follows the kind.
struct Activate final : Op {
  Activation activation;

  explicit Activate(Activation function) : activation(function) {}

  std::string_view name() const override;
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override { return {in.floats(0).type()}; }
  void reference(Operands in, std::span<Tensor> out) const override;
};

}  // namespace oncelook::ops
