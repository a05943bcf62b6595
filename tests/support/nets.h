#pragma once

#include <string>

#include "base/activation.h"
#include "graph/graph.h"
#include "ops/pool.h"

namespace oncelook::testing {

inline constexpr Activation kLeaky{Activation::Kind::leaky, 0.1F};
inline constexpr Activation kSilu{Activation::Kind::silu};

struct ConvShape {
  int filters = 1;
  int size = 1;
  Activation activation;
  int stride = 1;
  int groups = 1;
};

/// Builds graphs with seeded weights, whose values keep their scale through the layers.
struct NetBuilder {
  Graph graph;
  uint32_t seed = 1;

  ValueId input(int channels, int height, int width);
  ValueId random(const Shape& shape, float low = -1, float high = 1);
  /// Padded to keep the size at stride 1, with a bias.
  ValueId conv(ValueId x, const ConvShape& shape);
  ValueId batch_norm(ValueId x);
  ValueId sum(ValueId a, ValueId b);
  ValueId pool(ValueId x, int size, int stride, int pad = 0,
               ops::Pool::Kind kind = ops::Pool::Kind::max);
  ValueId concat(const ValueIds& parts);
  ValueId slice(ValueId x, int first, int end, int axis = 1);
  Graph finish(const ValueIds& outputs);

  template <typename T>
  ValueId add(T op, ValueIds inputs) {
    return graph.add(std::to_string(graph.nodes().size()), std::move(op), std::move(inputs));
  }
};

}  // namespace oncelook::testing
