#include "cpu/kernels/winograd.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {
namespace {

// Each finite point's row holds the coefficients of the polynomial whose roots are the other
// finite points. Infinity's has them all as roots. Reads every kStep-th element of `in`.
template <int kPoints, int kStep>
HWY_INLINE void evaluate(const Floats* in, Floats* out) {
  const auto d = [in](int i) ONCELOOK_LAMBDA { return in[i * kStep]; };
  if constexpr (kPoints == 4) {
    out[0] = hn::Sub(d(2), d(0));
    out[1] = hn::Add(d(2), d(1));
    out[2] = hn::Sub(d(2), d(1));
    out[3] = hn::Sub(d(3), d(1));
  } else if constexpr (kPoints == 5) {
    const Floats b = splat(winograd_point(5, 3));
    const Floats even = hn::NegMulAdd(b, d(2), d(3));
    const Floats odd = hn::NegMulAdd(b, d(1), d(2));
    out[3] = hn::Sub(d(3), d(1));
    out[0] = hn::MulAdd(b, hn::Sub(d(0), d(2)), out[3]);
    out[1] = hn::Add(even, odd);
    out[2] = hn::Sub(even, odd);
    out[4] = hn::NegMulAdd(b, out[3], hn::Sub(d(4), d(2)));
  } else {
    constexpr float kA = winograd_point(6, 1);
    constexpr float kB = winograd_point(6, 3);
    const auto pair = [&](float point, float other, Floats* to) ONCELOOK_LAMBDA {
      const Floats even = hn::NegMulAdd(splat(other * other), d(2), d(4));
      const Floats odd = hn::NegMulAdd(splat(other * other), d(1), d(3));
      to[0] = hn::MulAdd(splat(point), odd, even);
      to[1] = hn::NegMulAdd(splat(point), odd, even);
    };
    const Floats squares = splat(kA * kA + kB * kB);
    out[0] = hn::NegMulAdd(squares, d(2), hn::Add(d(0), d(4)));
    pair(kA, kB, out + 1);
    pair(kB, kA, out + 3);
    out[5] = hn::NegMulAdd(squares, d(3), hn::Add(d(1), d(5)));
  }
}

template <int kScheme>
struct Transforms {
  static constexpr WinogradScheme kShape = kWinogradSchemes[kScheme];
  static constexpr int kPoints = kShape.points();
  static constexpr int kSpan = kShape.span();
  static constexpr int kOutputs = kShape.outputs;

  static HWY_INLINE void input_line(const Floats (&in)[kSpan], Floats (&out)[kSpan]) {
    evaluate<kPoints, kShape.stride>(in, out);
    ONCELOOK_UNROLL for (int i = kPoints; i < kSpan; ++i) out[i] = in[2 * (i - kPoints) + 1];
  }

  // Output i is the sum of each product times its point to the power i.
  static HWY_INLINE void output_line(const Floats (&in)[kSpan], Floats (&out)[kOutputs]) {
    constexpr float kA = winograd_point(kPoints, 1);
    constexpr float kB = winograd_point(kPoints, 3);
    const Floats inner[2] = {hn::Add(in[1], in[2]), hn::Sub(in[1], in[2])};
    Floats outer[2] = {in[3], in[3]};
    if constexpr (kPoints == 6) {
      outer[0] = hn::Add(in[3], in[4]);
      outer[1] = hn::Sub(in[3], in[4]);
    }
    float power_a = 1;
    float power_b = 1;
    ONCELOOK_UNROLL for (int i = 0; i < kOutputs; ++i, power_a *= kA, power_b *= kB) {
      Floats sum = power_a == 1 ? inner[i % 2] : hn::Mul(splat(power_a), inner[i % 2]);
      if constexpr (kPoints > 4) sum = hn::MulAdd(splat(power_b), outer[i % 2], sum);
      if (i == 0) sum = hn::Add(sum, in[0]);
      if (i == kOutputs - 1) sum = hn::Add(sum, in[kPoints - 1]);
      if constexpr (kShape.stride == 2) sum = hn::Add(sum, in[kPoints + i]);
      out[i] = sum;
    }
  }

  // load(y, x) gives one vector of a cell under the tile.
  template <typename Load>
  static HWY_INLINE void input_tile(const Load& load, float* out, std::ptrdiff_t stride) {
    Floats rows[kSpan][kSpan];
    for (int y = 0; y < kSpan; ++y) {
      Floats line[kSpan];
      ONCELOOK_UNROLL for (int x = 0; x < kSpan; ++x) line[x] = in_register(load(y, x));
      input_line(line, rows[y]);
    }
    for (int x = 0; x < kSpan; ++x) {
      Floats line[kSpan];
      Floats result[kSpan];
      ONCELOOK_UNROLL for (int y = 0; y < kSpan; ++y) line[y] = in_register(rows[y][x]);
      input_line(line, result);
      ONCELOOK_UNROLL for (int y = 0; y < kSpan; ++y, out += stride) Whole{}.store(result[y], out);
    }
  }

  static void input(const Map& map, const TileRun& run) {
    const Map in = map;
    const std::ptrdiff_t stride = in.pixels.stride;
    const std::ptrdiff_t row_stride = in.width * stride;
    const std::ptrdiff_t product_stride = run.product_stride;
    const int top = run.y;
    for (int tile = 0; tile < run.tiles; ++tile) {
      const int left = run.x + tile * kOutputs * kShape.stride;
      float* out = run.data + tile * run.tile_stride;
      int channel = 0;
      if (top >= 0 && left >= 0 && top + kSpan <= in.height && left + kSpan <= in.width) {
        for (; channel + kLanes <= in.channels; channel += kLanes) {
          const float* corner = in.at(top, left, channel).data;
          input_tile(
              [&](int y, int x)
                  ONCELOOK_LAMBDA { return Whole{}.load(corner + y * row_stride + x * stride); },
              out + channel, product_stride);
        }
      }
      for_each_vector(in.channels - channel, [&](int rest, auto io) ONCELOOK_LAMBDA {
        const float* origin = in.pixels.data + channel + rest;
        input_tile(
            [&](int y, int x) ONCELOOK_LAMBDA {
              const bool inside =
                  static_cast<unsigned>(top + y) < static_cast<unsigned>(in.height) &&
                  static_cast<unsigned>(left + x) < static_cast<unsigned>(in.width);
              return inside ? io.load(origin + (top + y) * row_stride + (left + x) * stride)
                            : hn::Zero(kFloats);
            },
            out + channel + rest, product_stride);
      });
    }
  }

  static void output(const TileRun& run, const float* bias, float slope, const Map& map) {
    const Map out = map;
    const std::ptrdiff_t stride = out.pixels.stride;
    const std::ptrdiff_t product_stride = run.product_stride;
    const int height = std::min(kOutputs, out.height - run.y);
    for (int tile = 0; tile < run.tiles; ++tile) {
      const int left = run.x + tile * kOutputs;
      const int width = std::min(kOutputs, out.width - left);
      float* const corner = out.at(run.y, left).data;
      const float* const products = run.data + tile * run.tile_stride;
      for_each_vector(out.channels, [&](int channel, auto io) ONCELOOK_LAMBDA {
        const float* in = products + channel;
        Floats columns[kSpan][kOutputs];
        for (int x = 0; x < kSpan; ++x) {
          Floats line[kSpan];
          ONCELOOK_UNROLL for (int y = 0; y < kSpan; ++y, in += product_stride) {
            line[y] = in_register(Whole{}.load(in));
          }
          output_line(line, columns[x]);
        }
        const Floats offset = Whole{}.load(bias + channel);
        for (int y = 0; y < height; ++y) {
          Floats line[kSpan];
          Floats result[kOutputs];
          ONCELOOK_UNROLL for (int x = 0; x < kSpan; ++x) line[x] = in_register(columns[x][y]);
          output_line(line, result);
          float* row = corner + std::ptrdiff_t{y} * out.width * stride + channel;
          ONCELOOK_UNROLL for (int x = 0; x < kOutputs; ++x) {
            if (x >= width) break;
            io.store(leaky(hn::Add(result[x], offset), splat(slope)), row + x * stride);
          }
        }
      });
    }
  }
};

template <int... kScheme>
const WinogradKernels* table_of(std::integer_sequence<int, kScheme...> /*schemes*/) {
  static constexpr WinogradKernels kTable[] = {
      {Transforms<kScheme>::input, Transforms<kScheme>::output}...};
  return kTable;
}

const WinogradKernels* winograd_table() {
  return table_of(std::make_integer_sequence<int, kWinogradSchemes.size()>());
}

}  // namespace
}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncelook::cpu {

HWY_EXPORT(winograd_table);

const WinogradKernels& winograd_kernels(int scheme) {
  return HWY_DYNAMIC_DISPATCH(winograd_table)()[scheme];
}

}  // namespace oncelook::cpu
#endif
