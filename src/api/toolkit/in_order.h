#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace oncelook {

/// Calls `produce(index)` for each index below `count` on `workers` new threads, and passes the
/// results to `consume` in order, on the calling thread. At most `window` results wait at a time.
/// An exception from either function ends the run and reaches the caller, in its turn.
template <typename Produce, typename Consume>
void map_in_order(size_t count, int workers, size_t window, const Produce& produce,
                  const Consume& consume) {
  using Result = std::invoke_result_t<Produce, size_t>;
  struct Slot {
    std::optional<Result> result;
    std::exception_ptr failure;
  };
  std::vector<Slot> slots(window);
  std::mutex mutex;
  std::condition_variable_any has_room;
  std::condition_variable has_result;
  size_t started = 0;
  size_t consumed = 0;

  const auto work = [&](const std::stop_token& stop) {
    std::unique_lock lock(mutex);
    while (has_room.wait(lock, stop, [&] { return started < consumed + window; }) &&
           started < count && !stop.stop_requested()) {
      const size_t index = started++;
      lock.unlock();
      Slot slot;
      try {
        slot.result = produce(index);
      } catch (...) {
        slot.failure = std::current_exception();
      }
      lock.lock();
      slots[index % window] = std::move(slot);
      if (index == consumed) has_result.notify_one();
    }
  };
  std::stop_source stop;
  std::vector<std::jthread> threads;
  try {
    for (int worker = 0; worker < workers; ++worker) threads.emplace_back(work, stop.get_token());
    for (size_t index = 0; index < count; ++index) {
      std::unique_lock lock(mutex);
      Slot& next = slots[index % window];
      has_result.wait(lock, [&] { return next.result || next.failure; });
      Slot slot = std::exchange(next, {});
      ++consumed;
      lock.unlock();
      has_room.notify_all();
      if (!slot.result) std::rethrow_exception(slot.failure);
      consume(*slot.result);
    }
  } catch (...) {
    stop.request_stop();
    throw;
  }
}

}  // namespace oncelook
