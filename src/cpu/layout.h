#pragma once

#include <vector>

#include "cpu/kernels/map.h"
#include "graph/graph.h"
#include "runtime/memory_plan.h"

namespace oncelook::cpu {

/// Where each value of a graph lies in one buffer. Maps are channels last, and the rest row-major.
/// A slice of channels is a part of its input, and the inputs of a concatenation are parts of it
/// wherever they can be, so that neither needs a copy.
class Layout {
 public:
  explicit Layout(const Graph& graph);

  /// Adds a map that the graph does not have.
  ValueId add_map(int channels, int height, int width);

  const TensorType& type(ValueId id) const { return slots_[id].type; }
  /// Whether it is a computed 1 x C x H x W tensor of floats.
  bool is_map(ValueId id) const { return slots_[id].is_map; }
  /// Whether `part` lies in `whole`, from that channel on.
  bool lies_in(ValueId part, ValueId whole, int channel) const;

  /// Notes that a step reads or writes a value. After the last call, plan() gives the bytes needed.
  void use(ValueId id, int step);
  size_t plan();

  std::byte* address(ValueId id, std::byte* buffer) const;
  /// With a null buffer, the map has only its sizes.
  Map map(ValueId id, std::byte* buffer = nullptr) const;

 private:
  struct Place {
    ValueId whole = kAbsent;
    int channel = 0;
  };
  struct Slot {
    TensorType type;
    bool is_map = false;
    Place parent;
    Lifetime lifetime;
    size_t offset = 0;
  };

  int channels(ValueId id) const { return static_cast<int>(type(id).shape[1]); }
  Place outermost(ValueId id) const;
  void place_slice(const Graph& graph, const Node& node);
  void place_in_concat(const Graph& graph, const Node& node);

  std::vector<Slot> slots_;
};

}  // namespace oncelook::cpu
