#include "cpu/kernels/elementwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {
namespace {

// out = function(a, b)
template <typename Function>
HWY_INLINE void map_pairs(Pixels a, Pixels b, Pixels out, Extent extent, const Function& function) {
  if (a.stride == extent.channels && b.stride == a.stride && out.stride == a.stride) {
    extent = {1, extent.count * extent.channels};
  }
  for (int pixel = 0; pixel < extent.count; ++pixel) {
    for_each_vector(extent.channels, [&](int c, auto io) ONCELOOK_LAMBDA {
      io.store(function(io.load(a[pixel] + c), io.load(b[pixel] + c)), out[pixel] + c);
    });
  }
}

HWY_INLINE Floats clamp(Floats x, float low, float high) {
  return hn::Min(hn::Max(x, splat(low)), splat(high));
}

// Past this, every curve here has reached its asymptote, and the square of e^x is still finite.
constexpr float kSaturated = 40;

HWY_INLINE Floats at_least_saturated(Floats x) {
  return hn::Max(x, splat(-kSaturated));
}

HWY_INLINE Floats at_most_saturated(Floats x) {
  return hn::Min(x, splat(kSaturated));
}

// factor * sigmoid(x), where x is at least -kSaturated.
HWY_INLINE Floats times_sigmoid(Floats factor, Floats x) {
  return hn::Div(factor, hn::Add(exponential<-1>(at_most_saturated(x)), splat(1)));
}

void activate(const Activation& activation, Pixels in, Pixels residual, Pixels out, Extent extent) {
  const auto apply = [&](const auto& function) ONCELOOK_LAMBDA {
    if (residual.data == nullptr) {
      map_pairs(in, in, out, extent,
                [&](Floats x, Floats /*unused*/) ONCELOOK_LAMBDA { return function(x); });
    } else {
      map_pairs(in, residual, out, extent, [&](Floats x, Floats other) ONCELOOK_LAMBDA {
        return hn::Add(function(x), other);
      });
    }
  };
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  const Floats zero = hn::Zero(kFloats);
  using Kind = Activation::Kind;
  switch (activation.kind) {
    case Kind::linear:
      return apply([](Floats x) ONCELOOK_LAMBDA { return x; });
    case Kind::leaky:
      return apply([&](Floats x) ONCELOOK_LAMBDA {
        return hn::MulAdd(hn::Min(x, zero), splat(alpha), hn::Max(x, zero));
      });
    case Kind::clip:
      return apply([&](Floats x) ONCELOOK_LAMBDA { return clamp(x, alpha, beta); });
    case Kind::sigmoid:
      return apply([](Floats x)
                       ONCELOOK_LAMBDA { return times_sigmoid(splat(1), at_least_saturated(x)); });
    case Kind::silu:
      return apply([](Floats any) ONCELOOK_LAMBDA {
        const Floats x = at_least_saturated(any);
        return times_sigmoid(x, x);
      });
    case Kind::mish:
      // tanh(ln(1 + e)) = n / (n + 2), with n = e (e + 2).
      return apply([](Floats any) ONCELOOK_LAMBDA {
        const Floats x = at_least_saturated(any);
        const Floats e = exponential(at_most_saturated(x));
        const Floats n = hn::Mul(e, hn::Add(e, splat(2)));
        return hn::Mul(x, hn::Div(n, hn::Add(n, splat(2))));
      });
    case Kind::tanh:
      return apply([](Floats x) ONCELOOK_LAMBDA {
        return hn::Sub(times_sigmoid(splat(2), at_least_saturated(hn::Add(x, x))), splat(1));
      });
    case Kind::elu:
      return apply([&](Floats x) ONCELOOK_LAMBDA {
        const Floats below = hn::Sub(exponential(clamp(x, -kSaturated, 0)), splat(1));
        return hn::MulAdd(below, splat(alpha), hn::Max(x, zero));
      });
    case Kind::hard_sigmoid:
      return apply([&](Floats x) ONCELOOK_LAMBDA {
        return clamp(hn::MulAdd(x, splat(alpha), splat(beta)), 0, 1);
      });
    case Kind::hard_swish:
      return apply([](Floats x) ONCELOOK_LAMBDA {
        return hn::Mul(x, clamp(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), 0, 1));
      });
  }
}

void combine(Combine how, Pixels a, Pixels b, Pixels out, Extent extent) {
  const auto apply = [&](const auto& function)
                         ONCELOOK_LAMBDA { map_pairs(a, b, out, extent, function); };
  switch (how) {
    case Combine::add:
      return apply([](Floats x, Floats y) ONCELOOK_LAMBDA { return hn::Add(x, y); });
    case Combine::subtract:
      return apply([](Floats x, Floats y) ONCELOOK_LAMBDA { return hn::Sub(x, y); });
    case Combine::multiply:
      return apply([](Floats x, Floats y) ONCELOOK_LAMBDA { return hn::Mul(x, y); });
    case Combine::divide:
      return apply([](Floats x, Floats y) ONCELOOK_LAMBDA { return hn::Div(x, y); });
    case Combine::max:
      return apply([](Floats x, Floats y) ONCELOOK_LAMBDA { return hn::Max(x, y); });
    case Combine::min:
      return apply([](Floats x, Floats y) ONCELOOK_LAMBDA { return hn::Min(x, y); });
  }
}

void maximum(Pixels in, int terms, std::ptrdiff_t step, Pixels out, Extent extent) {
  if (terms == 2) return combine(Combine::max, in, {in.data + step, in.stride}, out, extent);
  for (int pixel = 0; pixel < extent.count; ++pixel) {
    for_each_vector(extent.channels, [&](int c, auto io) ONCELOOK_LAMBDA {
      const float* first = in[pixel] + c;
      Floats largest = io.load(first);
      for (int term = 1; term < terms; ++term) {
        largest = hn::Max(largest, io.load(first + term * step));
      }
      io.store(largest, out[pixel] + c);
    });
  }
}

void weighted_sum(Pixels in, int terms, std::ptrdiff_t step, std::span<const float> weights,
                  Pixels out, Extent extent) {
  const int weight_step = weights.size() > 1 ? 1 : 0;
  for (int pixel = 0; pixel < extent.count; ++pixel) {
    for_each_vector(extent.channels, [&](int c, auto io) ONCELOOK_LAMBDA {
      const float* first = in[pixel] + c;
      Floats sum = hn::Zero(kFloats);
      for (int term = 0; term < terms; ++term) {
        sum = hn::MulAdd(io.load(first + term * step), splat(weights[term * weight_step]), sum);
      }
      io.store(sum, out[pixel] + c);
    });
  }
}

// In every lane.
HWY_INLINE Floats largest_of(const float* values, int count) {
  if (count < kLanes) return splat(*std::max_element(values, values + count));
  Floats largest = Whole{}.load(values + count - kLanes);
  for (int i = 0; i + kLanes < count; i += kLanes) {
    largest = hn::Max(largest, Whole{}.load(values + i));
  }
  return hn::MaxOfLanes(kFloats, largest);
}

void softmax(Pixels values, Extent extent) {
  for (int pixel = 0; pixel < extent.count; ++pixel) {
    float* row = values[pixel];
    const Floats largest = largest_of(row, extent.channels);
    Floats sum = hn::Zero(kFloats);
    for_each_vector(extent.channels, [&](int c, auto io) ONCELOOK_LAMBDA {
      io.store(exponential(clamp(hn::Sub(io.load(row + c), largest), -kSaturated, 0)), row + c);
      sum = hn::Add(sum, io.load(row + c));
    });
    const Floats gain = hn::Div(splat(1), hn::SumOfLanes(kFloats, sum));
    for_each_vector(extent.channels, [&](int c, auto io) ONCELOOK_LAMBDA {
      io.store(hn::Mul(io.load(row + c), gain), row + c);
    });
  }
}

void mark_above(Pixels in, Extent extent, float limit, int* marks) {
  const int whole = extent.channels / kLanes * kLanes;
  for (int pixel = 0; pixel < extent.count; ++pixel) {
    const float* values = in[pixel];
    auto above = hn::FirstN(kFloats, 0);
    for (int c = 0; c < whole; c += kLanes) {
      above = hn::Or(above, hn::Gt(Whole{}.load(values + c), splat(limit)));
    }
    if (const int rest = extent.channels - whole; rest > 0) {
      const auto last = hn::Gt(Partial{rest}.load(values + whole), splat(limit));
      above = hn::Or(above, hn::And(last, hn::FirstN(kFloats, rest)));
    }
    marks[pixel] = hn::AllFalse(kFloats, above) ? 0 : 1;
  }
}

const ElementwiseKernels* elementwise_table() {
  static constexpr ElementwiseKernels kKernels{activate,     combine, maximum,
                                               weighted_sum, softmax, mark_above};
  return &kKernels;
}

}  // namespace
}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncelook::cpu {

HWY_EXPORT(elementwise_table);

const ElementwiseKernels& elementwise_kernels() {
  return *HWY_DYNAMIC_DISPATCH(elementwise_table)();
}

}  // namespace oncelook::cpu
#endif
