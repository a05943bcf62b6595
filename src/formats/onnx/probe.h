#pragma once

#include <functional>
#include <map>

#include "formats/onnx/tracer.h"

namespace oncelook::onnx {

/// The last convolutions of a network: what its decode starts from. In a graph with none, its
/// input.
ValueIds find_raw_maps(const Graph& graph);

/// Works out single elements of a decode from made-up raw maps. A few rows show what a decode does,
/// for a thousandth of the time and memory of running it.
class Probe {
 public:
  using Source = std::function<float(Element)>;

  Probe(const Graph& graph, const ValueIds& raw_maps);

  const Graph& graph() const { return graph_; }
  void feed(Source source);
  /// NaN if the way to it has an operator that cannot be probed, or is too long.
  float at(Element element);
  /// The elements of the raw maps that `element` is computed from, in order.
  std::vector<Element> reads(Element element);

 private:
  float compute(Element element);
  float along_lane(const Node& node, int axis, int64_t index);
  float product(const Node& node, int64_t index);
  float element_wise(const Node& node, int64_t index);

  const Graph& graph_;
  Tracer tracer_;
  std::vector<bool> is_raw_;
  Source source_;
  std::map<Element, float> known_;
  int64_t steps_ = 0;
  int depth_ = 0;
};

/// A number from -2 to 2 that depends on nothing but the element.
float seeded_value(Element element);

}  // namespace oncelook::onnx
