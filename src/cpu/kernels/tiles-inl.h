// The loops of a matrix product. `Type` gives add(a, b, sum), and says with kScaled whether the
// sums are integers, which to_floats() and the operands' scales turn into the result.
#if defined(ONCELOOK_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONCELOOK_TILES_INL_H
#undef ONCELOOK_TILES_INL_H
#else
#define ONCELOOK_TILES_INL_H
#endif

#include <array>
#include <utility>

#include "cpu/kernels/product.h"
#include "cpu/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oncelook::cpu::HWY_NAMESPACE {

// A tile's sums, a row of the panel and one broadcast must fit in the vector registers.
constexpr bool kHas32Registers = ONCELOOK_AVX512 || HWY_ARCH_ARM_A64;
constexpr int kPanelVectors = kHas32Registers ? 4 : 2;
constexpr int kMaxTileRows = 8;
constexpr int tile_rows(int vectors) {
  return vectors == kPanelVectors ? 6 : kMaxTileRows;
}

// Walks over the upcoming panel while the tiles of this one are computed.
struct Prefetcher {
  const char* next;
  std::ptrdiff_t step;
};

template <int kRows, int kVectors>
HWY_INLINE void store_tile(const Product& product, int first, Floats (&tile)[kRows][kVectors]) {
  if (product.slope != 1) {
    const Floats slope = splat(product.slope);
    ONCELOOK_UNROLL for (int r = 0; r < kRows; ++r) {
      ONCELOOK_UNROLL for (int v = 0; v < kVectors; ++v) tile[r][v] = leaky(tile[r][v], slope);
    }
  }
  const std::ptrdiff_t stride = product.out_stride;
  float* const out = product.out + first * stride;
  const auto store = [&](auto last) ONCELOOK_LAMBDA {
    ONCELOOK_UNROLL for (int r = 0; r < kRows; ++r) {
      float* row = out + r * stride;
      ONCELOOK_UNROLL for (int v = 0; v < kVectors - 1; ++v) {
        Whole{}.store(tile[r][v], row + v * kLanes);
      }
      last.store(tile[r][kVectors - 1], row + (kVectors - 1) * kLanes);
    }
  };
  const int tail = product.panel.columns - (kVectors - 1) * kLanes;
  if (kLanes == 1 || tail == kLanes) {
    store(Whole{});
  } else {
    store(Partial{tail});
  }
}

template <typename Type, int kRows, int kVectors>
void multiply_tiles(const Product& product, int first, int tiles, Prefetcher& prefetcher) {
  constexpr int kWidth = kVectors * kLanes;
  const Rows rows = product.rows;
  const std::ptrdiff_t words = rows.words;
  const auto bias = [&](int v) ONCELOOK_LAMBDA {
    return product.bias != nullptr ? Whole{}.load(product.bias + v * kLanes) : hn::Zero(kFloats);
  };
  const char* upcoming = prefetcher.next;
  const std::ptrdiff_t step = prefetcher.step;

  for (; tiles > 0; --tiles, first += kRows) {
    Floats sums[kRows][kVectors];
    ONCELOOK_UNROLL for (int v = 0; v < kVectors; ++v) {
      Floats start = hn::Zero(kFloats);
      if constexpr (!Type::kScaled) start = bias(v);
      ONCELOOK_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
    }
    const float* panel =
        static_cast<const float*>(product.panel.data) + (Type::kScaled ? kWidth : 0);
    int segment = 0;
    do {
      const float* left[kRows];
      rows.find(first, segment, left);
      std::ptrdiff_t k = 0;
      do {
        Floats right[kVectors];
        ONCELOOK_UNROLL for (int v = 0; v < kVectors; ++v) {
          right[v] = Whole{}.load(panel + v * kLanes);
        }
        panel += kWidth;
        if constexpr (kVectors == kPanelVectors || (kVectors > 1 && kRows <= 6)) {
          __builtin_prefetch(upcoming, 0, 2);
          upcoming += step;
        }
        ONCELOOK_UNROLL for (int r = 0; r < kRows; ++r) {
          const Floats value = splat(left[r][k]);
          ONCELOOK_UNROLL for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = Type::add(value, right[v], sums[r][v]);
          }
        }
      } while (++k < words);
    } while (++segment < rows.segments);

    if constexpr (Type::kScaled) {
      Floats tile[kRows][kVectors];
      ONCELOOK_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats scale =
            Whole{}.load(static_cast<const float*>(product.panel.data) + v * kLanes);
        const Floats offset = bias(v);
        ONCELOOK_UNROLL for (int r = 0; r < kRows; ++r) {
          const Floats row_scale = splat(rows.scales[(first + r) * rows.scale_stride]);
          tile[r][v] = hn::MulAdd(hn::Mul(Type::to_floats(sums[r][v]), row_scale), scale, offset);
        }
      }
      store_tile(product, first, tile);
    } else {
      store_tile(product, first, sums);
    }
  }
  prefetcher.next = upcoming;
}

using TileKernel = void (*)(const Product&, int, int, Prefetcher&);

template <typename Type, int... kIndex>
constexpr std::array<TileKernel, sizeof...(kIndex)> tile_table(
    std::integer_sequence<int, kIndex...> /*indices*/) {
  return {&multiply_tiles<Type,
                          std::min(kIndex % kMaxTileRows + 1, tile_rows(kIndex / kMaxTileRows + 1)),
                          kIndex / kMaxTileRows + 1>...};
}

template <typename Type>
void multiply(const Product& product) {
  static constexpr auto kTable =
      tile_table<Type>(std::make_integer_sequence<int, kPanelVectors * kMaxTileRows>());
  const int vectors = (product.panel.columns + kLanes - 1) / kLanes;
  const TileKernel* by_rows = &kTable[(vectors - 1) * kMaxTileRows];
  // Tiles of nearly equal height, since a low last tile would wait on its loads.
  const int tiles = (product.count + tile_rows(vectors) - 1) / tile_rows(vectors);
  const int height = product.count / tiles;
  const int taller = product.count % tiles;
  Prefetcher prefetcher{static_cast<const char*>(product.panel.data), 0};
  if (product.upcoming != nullptr) {
    prefetcher = {static_cast<const char*>(product.upcoming),
                  (vectors * kLanes * 4 + tiles - 1) / tiles};
  }
  if (taller > 0) by_rows[height](product, 0, taller, prefetcher);
  by_rows[height - 1](product, taller * (height + 1), tiles - taller, prefetcher);
}

}  // namespace oncelook::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
