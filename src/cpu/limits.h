#pragma once

#include "base/thread_pool.h"
#include "cpu/conv/convolution.h"

namespace oncelook::cpu {

/// What the threads of a pool can do together in a millisecond.
struct Limits {
  int threads = 0;
  double float_products = 0;
  double int16_products = 0;
  /// Bytes read from the cores' own caches, from the cache beyond, and from where the weights lie.
  double near_bytes = 0;
  double far_bytes = 0;
  double weight_bytes = 0;

  double arithmetic_ms(const Work& work) const;
  double memory_ms(double weights, double maps) const;
};

/// Takes some tenths of a second. `weight_bytes` is the size of all the packed weights.
Limits measure_limits(ThreadPool& pool, size_t weight_bytes);

}  // namespace oncelook::cpu
