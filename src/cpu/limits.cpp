#include "cpu/limits.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "cpu/kernels/product.h"

namespace oncelook::cpu {
namespace {

// The best rate of all threads, each of which does `amount` in `task` on its own `bytes` of zeros.
double best_rate(ThreadPool& pool, size_t bytes, double amount, FunctionRef<void(float*)> task) {
  bytes = round_up(bytes, kCacheLine);
  const Buffer buffer(bytes * pool.threads());
  std::memset(buffer.data(), 0, buffer.size());
  double best = 0;
  for (int round = 0; round < 8; ++round) {
    const auto start = std::chrono::steady_clock::now();
    pool.run(pool.threads(), [&](int index, int /*thread*/) {
      task(reinterpret_cast<float*>(buffer.data() + index * bytes));
    });
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, amount * pool.threads() / time.count());
  }
  return best;
}

// In words, with operands that stay in the first-level cache.
double product_rate(ThreadPool& pool, void (*multiply)(const Product&)) {
  constexpr int kRows = 24;
  constexpr int kWords = 96;
  constexpr int kRepeats = 500;
  const int columns = product_kernels().lanes * product_kernels().panel_vectors;
  const size_t operand_floats = size_t{kWords + 1} * columns;
  return best_rate(pool, (operand_floats + size_t{1} * kRows * columns) * sizeof(float),
                   1.0 * kRepeats * kRows * kWords * columns, [&](float* zeros) {
                     const Product product{
                         .rows = {.data = zeros, .words = kWords, .scales = zeros},
                         .count = kRows,
                         .panel = {zeros, columns},
                         .out = zeros + operand_floats,
                         .out_stride = columns};
                     for (int repeat = 0; repeat < kRepeats; ++repeat) multiply(product);
                   });
}

double read_rate(ThreadPool& pool, size_t bytes_each) {
  constexpr int kStreams = 8;
  constexpr int kChannels = 64;
  const int pixels = static_cast<int>(bytes_each / sizeof(float) / kStreams / kChannels);
  const int repeats = static_cast<int>(ceil_div<size_t>(32 << 20, bytes_each));
  return best_rate(pool, bytes_each, 1.0 * repeats * static_cast<double>(bytes_each),
                   [&](float* zeros) {
                     alignas(kCacheLine) float largest[kChannels];
                     for (int repeat = 0; repeat < repeats; ++repeat) {
                       elementwise_kernels().maximum({zeros, kChannels}, kStreams,
                                                     std::ptrdiff_t{pixels} * kChannels,
                                                     {largest, 0}, {pixels, kChannels});
                     }
                   });
}

}  // namespace

double Limits::arithmetic_ms(const Work& work) const {
  return work.float_products / float_products +
         (work.int16_products > 0 ? work.int16_products / int16_products : 0);
}

double Limits::memory_ms(double weights, double maps) const {
  const bool near = maps <= static_cast<double>(core_cache_bytes()) * threads;
  return weights / weight_bytes + maps / (near ? near_bytes : far_bytes);
}

Limits measure_limits(ThreadPool& pool, size_t weight_bytes) {
  const ProductKernels& kernels = product_kernels();
  const size_t cache = core_cache_bytes();
  const size_t weights = std::clamp<size_t>(weight_bytes, cache, 256 << 20);
  return {.threads = pool.threads(),
          .float_products = product_rate(pool, kernels.multiply),
          .int16_products =
              int16_kernels() != nullptr ? 2 * product_rate(pool, int16_kernels()->multiply) : 0,
          .near_bytes = read_rate(pool, cache / 2),
          .far_bytes = read_rate(pool, cache * 3),
          .weight_bytes = read_rate(pool, std::max(cache / 2, weights / pool.threads()))};
}

}  // namespace oncelook::cpu
