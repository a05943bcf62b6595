#pragma once

#include "graph/op.h"

namespace oncelook::ops {

/// Inputs: x, then scale, bias, mean and variance with one value for each channel.
struct BatchNorm final : Op {
  float epsilon = 1e-5F;
  float momentum = 0.9F;

  std::string_view name() const override { return "BatchNormalization"; }
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;

  /// The same function as x * factor + offset.
  struct Affine {
    double factor;
    double offset;
  };
  Affine affine(Operands in, int64_t channel) const;
};

}  // namespace oncelook::ops
