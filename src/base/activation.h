#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

namespace oncelook {

/// An element-wise function. It lives here because operators and kernels both speak of it.
struct Activation {
  enum class Kind {
    linear,
    leaky,  ///< Slope `alpha` below zero; 0 is ReLU.
    clip,   ///< To the range from `alpha` to `beta`.
    sigmoid,
    silu,
    mish,
    tanh,
    elu,           ///< alpha * (e^x - 1) below zero.
    hard_sigmoid,  ///< alpha * x + beta, clipped to the range from 0 to 1.
    hard_swish,
  };

  Kind kind = Kind::linear;
  float alpha = 0;
  float beta = 0;

  bool is_linear() const { return kind == Kind::linear; }
  /// The slope s from 0 to 1 for which the function is max(x, s * x), if there is one.
  std::optional<float> rising_slope() const {
    if (kind == Kind::leaky && alpha >= 0 && alpha <= 1) return alpha;
    return is_linear() ? std::optional(1.0F) : std::nullopt;
  }
  bool operator==(const Activation&) const = default;

  /// The plain definition.
  float operator()(float x) const {
    switch (kind) {
      case Kind::linear:
        return x;
      case Kind::leaky:
        return x > 0 ? x : alpha * x;
      case Kind::clip:
        return std::min(std::max(x, alpha), beta);
      case Kind::sigmoid:
        return 1 / (1 + std::exp(-x));
      case Kind::silu:
        return x / (1 + std::exp(-x));
      case Kind::mish:
        return x * std::tanh(std::log1p(std::exp(x)));
      case Kind::tanh:
        return std::tanh(x);
      case Kind::elu:
        return x > 0 ? x : alpha * std::expm1(x);
      case Kind::hard_sigmoid:
        return std::clamp(alpha * x + beta, 0.0F, 1.0F);
      case Kind::hard_swish:
        return x * std::clamp(x / 6 + 0.5F, 0.0F, 1.0F);
    }
    return x;
  }
};

}  // namespace oncelook
