#pragma once

#include "graph/op.h"

namespace oncelook::ops {

/// The matrix products of the two last axes. The axes before them are broadcast.
struct MatMul final : Op {
  std::string_view name() const override { return "MatMul"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
  double flops(Operands in, const TensorType& out) const override;
};

}  // namespace oncelook::ops
