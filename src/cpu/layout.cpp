#include "cpu/layout.h"

#include <algorithm>

#include "ops/select.h"

namespace oncelook::cpu {

Layout::Layout(const Graph& graph) {
  for (const Value& value : graph.values()) {
    const Tensor& tensor = value.tensor;
    slots_.push_back({tensor.type(), !value.is_constant() && tensor.dtype() == DType::f32 &&
                                         tensor.rank() == 4 && tensor.dim(0) == 1 &&
                                         tensor.size() > 0});
  }
  for (const Node& node : graph.nodes()) {
    if (!is_map(node.outputs[0])) continue;
    if (node.as<ops::Slice>() != nullptr) place_slice(graph, node);
    const auto* concat = node.as<ops::Concat>();
    if (concat != nullptr && resolve_axis(concat->axis, 4) == 1) place_in_concat(graph, node);
  }
}

void Layout::place_slice(const Graph& graph, const Node& node) {
  const ValueId whole = node.inputs[0];
  if (!is_map(whole)) return;
  const std::vector<ops::Slice::Range> ranges = ops::Slice::ranges(graph.operands(node));
  const auto keeps = [&](int axis) {
    return ranges[axis].step == 1 && (axis == 1 || ranges[axis].count == type(whole).shape[axis]);
  };
  if (keeps(1) && keeps(2) && keeps(3)) {
    slots_[node.outputs[0]].parent = {whole, static_cast<int>(ranges[1].start)};
  }
}

// A map moves in when neighbouring inputs make up the whole of it, in order.
void Layout::place_in_concat(const Graph& graph, const Node& node) {
  const ValueId joined = node.outputs[0];
  int channel = 0;
  Place run;
  for (const ValueId input : node.inputs) {
    const Place place = outermost(input);
    if (place.channel == 0) run = {place.whole, 0};
    const bool continues = run.whole == place.whole && run.channel == place.channel;
    run = continues ? Place{run.whole, run.channel + channels(input)} : Place{};
    channel += channels(input);
    // The picture keeps its own memory, because it arrives without gaps.
    if (continues && run.channel == channels(run.whole) && run.whole != joined &&
        is_map(run.whole) && graph.producer(run.whole) != nullptr) {
      slots_[run.whole].parent = {joined, channel - run.channel};
    }
  }
}

ValueId Layout::add_map(int channels, int height, int width) {
  slots_.push_back({{DType::f32, {1, channels, height, width}}, true});
  return static_cast<ValueId>(slots_.size() - 1);
}

Layout::Place Layout::outermost(ValueId id) const {
  Place place{id, 0};
  for (Place up = slots_[id].parent; up.whole != kAbsent; up = slots_[up.whole].parent) {
    place = {up.whole, place.channel + up.channel};
  }
  return place;
}

bool Layout::lies_in(ValueId part, ValueId whole, int channel) const {
  const Place inner = outermost(part);
  const Place outer = outermost(whole);
  return inner.whole == outer.whole && inner.channel == outer.channel + channel;
}

void Layout::use(ValueId id, int step) {
  Slot& slot = slots_[outermost(id).whole];
  Lifetime& life = slot.lifetime;
  if (life.bytes == 0) life = {slot.type.bytes(), step, step};
  life.first = std::min(life.first, step);
  life.last = std::max(life.last, step);
}

size_t Layout::plan() {
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(slots_.size());
  for (const Slot& slot : slots_) lifetimes.push_back(slot.lifetime);
  const MemoryPlan plan = plan_memory(lifetimes);
  for (size_t id = 0; id < slots_.size(); ++id) slots_[id].offset = plan.offsets[id];
  return plan.bytes;
}

std::byte* Layout::address(ValueId id, std::byte* buffer) const {
  const Place place = outermost(id);
  return buffer + slots_[place.whole].offset + place.channel * sizeof(float);
}

Map Layout::map(ValueId id, std::byte* buffer) const {
  const Shape& shape = type(id).shape;
  float* data = buffer != nullptr ? reinterpret_cast<float*>(address(id, buffer)) : nullptr;
  return {{data, channels(outermost(id).whole)},
          static_cast<int>(shape[2]),
          static_cast<int>(shape[3]),
          channels(id)};
}

}  // namespace oncelook::cpu
