#pragma once

#include <optional>
#include <vector>

#include "cpu/steps/conv_node.h"
#include "heads/head.h"

namespace oncelook::cpu {

/// A head whose gate is computed everywhere, and its other convolutions only where the cells that
/// pass need them.
class LazyHead {
 public:
  /// Takes the head's convolutions out of the ordinary lowering. Empty if the gate is of no use.
  static std::optional<LazyHead> claim(Lowering& lowering, const Gate& gate);

  /// Adds its steps, after all the others. Returns the index of the demand for the open cells.
  int lower(Lowering& lowering) const;

 private:
  /// Convolutions that only feed one output, the last first.
  using Branch = std::vector<ConvNode>;

  ValueId lower_gate_channels(Lowering& lowering) const;

  Gate gate_;
  ValueId gate_output_ = kAbsent;
  /// The convolution that gives the gate among other channels, if the gate is not a whole map.
  std::optional<ConvNode> mixed_;
  std::vector<Branch> branches_;
};

}  // namespace oncelook::cpu
