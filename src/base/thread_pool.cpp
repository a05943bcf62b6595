#include "base/thread_pool.h"

#include <hwy/cache_control.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

#include "base/error.h"

namespace oncelook {
namespace {

constexpr std::chrono::microseconds kSpinTime{300};

// Spins until `done` or for kSpinTime, and says whether `done` came true.
template <typename Condition>
bool spin_until(const Condition& done) {
  std::chrono::steady_clock::time_point deadline;
  for (int round = 0;; ++round) {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
      hwy::Pause();
    }
    const auto now = std::chrono::steady_clock::now();
    if (round == 0) deadline = now + kSpinTime;
    if (now > deadline) return false;
    // The thread that we wait for may need this very core.
    std::this_thread::yield();
  }
}

// The least CPU quota of this process's cgroup and those above it, in CPUs.
double cgroup_quota() {
  const std::filesystem::path root = "/sys/fs/cgroup";
  double least = ThreadPool::kMaxThreads;
  const auto take = [&least](std::istream& quota_file, std::istream& period_file) {
    double quota = 0;
    double period = 0;
    if (quota_file >> quota && period_file >> period && quota > 0 && period > 0) {
      least = std::min(least, quota / period);
    }
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      std::ifstream limit(root / group / "cpu.max");
      take(limit, limit);
      if (!group.has_relative_path()) break;
    }
  }
  std::ifstream version1_quota(root / "cpu/cpu.cfs_quota_us");
  std::ifstream version1_period(root / "cpu/cpu.cfs_period_us");
  take(version1_quota, version1_period);
  return least;
}

int checked_thread_count(int threads) {
  if (threads < 0 || threads > ThreadPool::kMaxThreads) {
    fail(ErrorCode::bad_argument,
         "The thread count must be from 1 to {}, or 0 for all CPUs, not {}.",
         ThreadPool::kMaxThreads, threads);
  }
  return threads == 0 ? usable_cpus() : threads;
}

}  // namespace

int usable_cpus() {
  cpu_set_t mask;
  const int allowed = sched_getaffinity(0, sizeof mask, &mask) == 0
                          ? CPU_COUNT(&mask)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(allowed, static_cast<int>(std::ceil(cgroup_quota()))));
}

ThreadPool::ThreadPool(int threads) : shares_(checked_thread_count(threads)) {
  try {
    for (int thread = 1; thread < this->threads(); ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorCode::too_large, "Cannot start {} threads: {}. Ask for fewer.", this->threads(),
         error.what());
  }
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  stopping_ = true;
  epoch_ += 2;
  epoch_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

ThreadPool& ThreadPool::serial() {
  static ThreadPool pool(1);
  return pool;
}

void ThreadPool::run(int count, Task task) {
  if (count <= 1 || workers_.empty() || busy_.exchange(true, std::memory_order_acquire)) {
    for (int index = 0; index < count; ++index) task(index, 0);
    return;
  }
  task_ = &task;
  for (int64_t thread = 0; thread < threads(); ++thread) {
    const auto bound = [&](int64_t n) { return (n * count + threads() - 1) / threads(); };
    shares_[thread].next.store(static_cast<int>(bound(thread)), std::memory_order_relaxed);
    shares_[thread].end = static_cast<int>(bound(thread + 1));
  }
  ++epoch_;
  if (sleepers_ > 0) epoch_.notify_all();
  drain(0);
  ++epoch_;
  while (!spin_until([this] { return joined_ == 0; })) {
  }
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  failed_.store(false, std::memory_order_relaxed);
  busy_.store(false, std::memory_order_release);
  if (failure) std::rethrow_exception(failure);
}

void ThreadPool::drain(int thread) {
  try {
    for (int offset = 0; offset < threads(); ++offset) {
      Share& share = shares_[(thread + offset) % threads()];
      while (share.next.load(std::memory_order_relaxed) < share.end &&
             !failed_.load(std::memory_order_relaxed)) {
        const int index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) (*task_)(index, thread);
      }
    }
  } catch (...) {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }
}

void ThreadPool::serve(int thread) {
  for (uint32_t seen = 0;;) {
    if (!spin_until([&] { return epoch_.load(std::memory_order_acquire) != seen; })) {
      ++sleepers_;
      epoch_.wait(seen);
      --sleepers_;
    }
    seen = epoch_;
    if (stopping_) return;
    if (seen % 2 == 0) continue;
    ++joined_;
    if (epoch_ == seen) drain(thread);
    --joined_;
  }
}

}  // namespace oncelook
