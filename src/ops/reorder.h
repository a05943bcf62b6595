#pragma once

#include "graph/op.h"

// Operators that keep every element and change the shape or the order.
namespace oncelook::ops {

/// Inputs: x, and the new shape, in which 0 keeps an axis and -1 takes what is left.
struct Reshape final : Op {
  int64_t allowzero = 0;

  std::string_view name() const override { return "Reshape"; }
  void attributes(AttributeVisitor& visit) override { visit("allowzero", allowzero); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

struct Transpose final : Op {
  /// Empty reverses the axes.
  Shape perm;

  explicit Transpose(Shape order = {}) : perm(std::move(order)) {}

  std::string_view name() const override { return "Transpose"; }
  void attributes(AttributeVisitor& visit) override { visit("perm", perm); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Moves each block of cells into channels, ordered by row in the block, column, then channel.
struct SpaceToDepth final : Op {
  int64_t blocksize = 1;

  std::string_view name() const override { return "SpaceToDepth"; }
  void attributes(AttributeVisitor& visit) override { visit("blocksize", blocksize); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// The inverse of SpaceToDepth: ONNX's mode DCR.
struct DepthToSpace final : Op {
  int64_t blocksize = 1;

  std::string_view name() const override { return "DepthToSpace"; }
  void attributes(AttributeVisitor& visit) override { visit("blocksize", blocksize); }
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
};

/// Fills `out`, in order, with the elements of `from` that `shape` and `strides` walk over.
void copy_strided(const Tensor& from, const Shape& shape, const Shape& strides, int64_t first,
                  Tensor& out);

}  // namespace oncelook::ops
