#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cpu/conv/convolution.h"
#include "cpu/layout.h"
#include "cpu/workers.h"

namespace oncelook::cpu {

/// The cells of a map that are needed, in rising order.
struct Demand {
  bool all = true;
  std::vector<int> cells;
};

/// What the steps of one run work on.
struct Frame {
  const Layout& layout;
  Buffer buffer;
  Workers workers;
  std::optional<float> confidence;
  bool dense_heads = false;
  std::vector<Demand> demands;

  Map map(ValueId id) const { return id == kAbsent ? Map{} : layout.map(id, buffer.data()); }
  /// Any computed value, with its axes in the graph's order. It must hold floats.
  TensorView view(ValueId id) const;
};

/// One pass of the threads over some maps.
struct Step {
  std::string layer;
  std::string kernel;
  /// The computed values that it reads, and those that it writes.
  ValueIds reads;
  ValueIds writes;
  Work work;
  std::function<void(Frame&)> run;
  /// An index into Frame::demands if the step may compute only some cells, else -1.
  int demand = -1;
};

}  // namespace oncelook::cpu
