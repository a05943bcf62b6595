#pragma once

#include "graph/op.h"

// Operators that join tensors or pick parts of them.
namespace oncelook::ops {

struct Concat final : Op {
  int64_t axis = 1;

  std::string_view name() const override { return "Concat"; }
  void attributes(AttributeVisitor& visit) override { visit("axis", axis); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Inputs: x, starts, ends, and optionally axes and steps.
struct Slice final : Op {
  struct Range {
    int64_t start;
    int64_t step;
    int64_t count;
  };

  std::string_view name() const override { return "Slice"; }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;

  /// What is kept of each axis of x.
  static std::vector<Range> ranges(Operands in);
};

/// Inputs: x, and the indices to take along `axis`.
struct Gather final : Op {
  int64_t axis = 0;

  std::string_view name() const override { return "Gather"; }
  void attributes(AttributeVisitor& visit) override { visit("axis", axis); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Turns an index that may count from the end into a position. Throws Error if out of range.
int64_t resolve_index(int64_t index, int64_t extent);

}  // namespace oncelook::ops
