#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/buffer.h"
#include "base/function_ref.h"
#include "base/thread_pool.h"

namespace oncelook::cpu {

/// Memory for the length of a task. It grows to the largest need, and is then used again.
class Scratch {
 public:
  /// An array of each type, with these lengths. The same request gives the same contents back.
  template <typename... T, typename... Count>
  std::tuple<T*...> carve(Count... counts) {
    const size_t needed = (padded(counts * sizeof(T)) + ...);
    if (needed > buffer_.size()) buffer_ = Buffer(needed);
    std::byte* next = buffer_.data();
    const auto take = [&next](size_t bytes) { return (next += padded(bytes)) - padded(bytes); };
    return {reinterpret_cast<T*>(take(counts * sizeof(T)))...};
  }

 private:
  static size_t padded(size_t bytes) { return round_up(bytes, kCacheLine); }

  Buffer buffer_;
};

/// What one thread keeps between its tasks.
struct alignas(128) Worker {
  Scratch scratch;
  /// For a step that calls kernels which use `scratch`.
  Scratch outer_scratch;
  /// The block of input that `scratch` holds, so that the next task on it need not prepare it
  /// again. It is -1 at the start of each job.
  int prepared = -1;
};

/// A thread pool with a Worker for each thread.
class Workers {
 public:
  /// Times the tasks of each job if `timed`.
  void attach(ThreadPool& pool, bool timed = false);
  int threads() const { return pool_->threads(); }

  /// Denormal numbers count as zero in the tasks: they are slow, and too small to matter.
  void run(int count, FunctionRef<void(int task, Worker& worker)> task);
  /// Cuts `count` items of about `item_bytes` into ranges that are worth a task each.
  void run_ranges(int count, size_t item_bytes,
                  FunctionRef<void(int first, int count, Worker& worker)> task);

  /// The busiest thread's time over the mean, had the jobs since the last call each been dealt
  /// out in order to threads() free cores.
  double take_imbalance();

 private:
  ThreadPool* pool_ = nullptr;
  std::vector<Worker> workers_;
  bool timed_ = false;
  double busiest_seconds_ = 0;
  double total_seconds_ = 0;
};

/// Items in blocks of nearly equal size.
class Blocks {
 public:
  Blocks(int items, int count) : count_(count), size_(items / count), longer_(items % count) {}

  int count() const { return count_; }
  int first(int block) const { return block * size_ + std::min(block, longer_); }
  int size(int block) const { return size_ + (block < longer_ ? 1 : 0); }
  int largest() const { return size(0); }

 private:
  int count_;
  int size_;
  int longer_;
};

/// Blocks of at most `most` items. They shrink as far as `least` if that lets their tasks, `parts`
/// for each, divide evenly among the threads.
Blocks split_for_threads(int items, int least, int most, int parts, int threads);

/// The size of one core's second-level cache.
size_t core_cache_bytes();

}  // namespace oncelook::cpu
