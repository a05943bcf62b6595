#include "cpu/workers.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <numeric>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace oncelook::cpu {
namespace {

// Only x86 is slow on denormal numbers.
class FlushDenormals {
#if defined(__x86_64__)
 public:
  FlushDenormals() {
    _mm_setcsr(saved_ | kFlushInputsAndResults);
  }
  ~FlushDenormals() {
    _mm_setcsr(saved_);
  }

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

void Workers::attach(ThreadPool& pool, bool timed) {
  pool_ = &pool;
  timed_ = timed;
  if (std::ssize(workers_) < threads()) workers_.resize(threads());
}

void Workers::run(int count, FunctionRef<void(int, Worker&)> task) {
  for (Worker& worker : workers_) worker.prepared = -1;
  const auto run_task = [&](int index, int thread) {
    [[maybe_unused]] const FlushDenormals flush;
    task(index, workers_[thread]);
  };
  if (!timed_) return pool_->run(count, run_task);

  std::vector<double> seconds(count);
  const auto time_task = [&](int index, int thread) {
    const auto start = std::chrono::steady_clock::now();
    run_task(index, thread);
    seconds[index] =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  static const int cpus = usable_cpus();
  if (threads() <= cpus) {
    pool_->run(count, time_task);
  } else {
    // Threads that share a core would spoil each other's times, so they take turns.
    for (int index = 0; index < count; ++index)
      time_task(index, static_cast<int>(int64_t{index} * threads() / count));
  }
  std::vector<double> busy(threads());
  for (const double time : seconds) *std::ranges::min_element(busy) += time;
  busiest_seconds_ += std::ranges::max(busy);
  total_seconds_ += std::reduce(busy.begin(), busy.end());
}

void Workers::run_ranges(int count, size_t item_bytes, FunctionRef<void(int, int, Worker&)> task) {
  const auto items_in = [item_bytes](size_t bytes) {
    return static_cast<int>(std::max<size_t>(1, bytes / std::max<size_t>(1, item_bytes)));
  };
  const Blocks blocks =
      split_for_threads(count, items_in(8 << 10), items_in(64 << 10), 1, threads());
  run(blocks.count(),
      [&](int block, Worker& worker) { task(blocks.first(block), blocks.size(block), worker); });
}

double Workers::take_imbalance() {
  const double imbalance = total_seconds_ > 0 ? busiest_seconds_ * threads() / total_seconds_ : 1;
  busiest_seconds_ = total_seconds_ = 0;
  return imbalance;
}

Blocks split_for_threads(int items, int least, int most, int parts, int threads) {
  const auto idle_share = [&](int blocks) {
    return 1 - static_cast<double>(blocks * parts) / round_up(blocks * parts, threads);
  };
  constexpr double kTolerableIdleShare = 0.04;
  int best = std::max(1, ceil_div(items, most));
  for (int blocks = best + 1; blocks <= items / least && idle_share(best) > kTolerableIdleShare;
       ++blocks) {
    if (idle_share(blocks) < idle_share(best)) best = blocks;
  }
  return {items, best};
}

size_t core_cache_bytes() {
  // Linux reports 0 on most Arm CPUs.
  static const size_t bytes = std::clamp(sysconf(_SC_LEVEL2_CACHE_SIZE), 512L << 10, 2048L << 10);
  return bytes;
}

}  // namespace oncelook::cpu
