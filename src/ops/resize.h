#pragma once

#include "graph/op.h"

namespace oncelook::ops {

/// Resamples the two last axes of an N, C, H, W tensor, by nearest neighbour or linearly.
/// Inputs: x, roi (unused), then either scales or sizes. An empty tensor counts as absent.
struct Resize final : Op {
  std::string mode = "nearest";
  std::string coordinate_transformation_mode = "half_pixel";
  std::string nearest_mode = "round_prefer_floor";

  /// An output cell is (1 - weight) of input cell `low` and `weight` of cell `high`.
  struct Tap {
    int low;
    int high;
    float weight;
  };

  /// Repeats each cell, as YOLO's upsampling does.
  static Resize repeating();

  std::string_view name() const override { return "Resize"; }
  void attributes(AttributeVisitor& visit) override;
  TensorTypes infer(Operands in) const override;
  void reference(Operands in, std::span<Tensor> out) const override;

  /// The tap of each output cell along axis 2 or 3.
  std::vector<Tap> taps(Operands in, int axis) const;
};

}  // namespace oncelook::ops
