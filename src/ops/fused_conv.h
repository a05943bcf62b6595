#pragma once

#include "base/activation.h"
#include "ops/conv.h"

namespace oncelook::ops {

/// A convolution with the steps that follow it: activation(conv * factor + bias), and then either
/// the sum with a residual map or the maximum of each 2x2 block. Only the fusion pass makes it.
/// A coarse map, of half the size, is doubled and added before the activation.
/// The factors stay apart from the weights, so that those are read once, from where they lie.
struct FusedConv final : Op {
  enum Operand { kInput, kWeights, kFactor, kBias, kResidual, kCoarse };

  Conv conv;
  Activation activation;
  bool pooled = false;

  std::string_view name() const override { return "FusedConv"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
  double flops(Operands in, const TensorType& out) const override;
};

}  // namespace oncelook::ops
