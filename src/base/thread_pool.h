#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>
#include <vector>

#include "base/function_ref.h"

namespace oncelook {

/// The CPUs that the process may really use: its affinity mask, capped by its cgroup's quota.
int usable_cpus();

/// Runs the tasks of one job at a time. Workers spin briefly between jobs, because a layer can
/// take less time than a wake-up, and then sleep.
class ThreadPool {
 public:
  /// `thread` is below threads(), and no two tasks of one run() have it at the same time.
  using Task = FunctionRef<void(int task, int thread)>;

  static constexpr int kMaxThreads = 1024;

  /// The caller of run() counts as one of the threads. 0 takes usable_cpus().
  explicit ThreadPool(int threads = 0);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return static_cast<int>(shares_.size()); }

  /// Runs tasks 0 to count - 1, waits, and rethrows the first exception. Each thread starts on a
  /// contiguous share, so that it meets the rows it wrote in the layer before, and then helps the
  /// others. While the pool is busy, another caller runs its tasks by itself.
  void run(int count, Task task);

  /// A pool with no workers, which any number of threads may use at once.
  static ThreadPool& serial();

 private:
  struct alignas(128) Share {
    std::atomic<int> next = 0;
    int end = 0;
  };

  void serve(int thread);
  void drain(int thread);
  void stop();

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  const Task* task_ = nullptr;
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> busy_ = false;
  // Odd while a job is open. Workers join only then, so the caller never waits for a sleeper.
  alignas(128) std::atomic<uint32_t> epoch_ = 0;
  std::atomic<int> sleepers_ = 0;
  alignas(128) std::atomic<int> joined_ = 0;
};

}  // namespace oncelook
