#pragma once

#include "ops/window_attributes.h"

namespace oncelook::ops {

/// Inputs: x, weights [filters][channels / group][height][width], and optionally bias [filters].
struct Conv final : Op {
  WindowAttributes window;
  int64_t group = 1;

  std::string_view name() const override { return "Conv"; }
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
  double flops(Operands in, const TensorType& out) const override;

  Window resolved_window(Operands in) const;
};

/// YOLOv1's convolution with its own weights at each output position. It is not in ONNX.
/// Inputs: x, weights [positions][filters][channels][height][width].
struct LocalConv final : Op {
  WindowAttributes window;

  std::string_view name() const override { return "LocalConv"; }
  void attributes(AttributeVisitor& visit) override { window.visit(visit); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
  double flops(Operands in, const TensorType& out) const override;

  Window resolved_window(Operands in) const;
};

}  // namespace oncelook::ops
