#pragma once

#include "graph/op.h"

namespace oncelook::ops {

/// Self-attention between the cells of a map, as in YOLOv10, 11, 12 and 26. It is not ONNX's
/// operator of that name. Inputs: queries, keys and values as N, C, H, W maps, whose channels are
/// `heads` equal blocks. The output has the values' shape.
struct MapAttention final : Op {
  int64_t heads = 1;
  /// The cells, row by row, are cut into so many equal runs, and attend only within their own.
  int64_t areas = 1;
  /// Multiplies the products of queries and keys before the softmax.
  float scale = 1;

  std::string_view name() const override { return "MapAttention"; }
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;
  double flops(Operands in, const TensorType& out) const override;
};

}  // namespace oncelook::ops
