#pragma once

#include "ops/window_attributes.h"

namespace oncelook::ops {

/// The largest value or the mean of each window. Cells outside the map are skipped, not zero.
struct Pool final : Op {
  enum class Kind { max, average };
  Kind kind;
  WindowAttributes window;
  int64_t ceil_mode = 0;
  /// Whether the mean's divisor counts the padding.
  int64_t count_include_pad = 0;

  explicit Pool(Kind which, WindowAttributes attributes = {})
      : kind(which), window(std::move(attributes)) {}

  std::string_view name() const override { return kind == Kind::max ? "MaxPool" : "AveragePool"; }
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;

  Window resolved_window(const Shape& input) const;
};

/// The mean of each whole map.
struct GlobalAveragePool final : Op {
  std::string_view name() const override { return "GlobalAveragePool"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

}  // namespace oncelook::ops
