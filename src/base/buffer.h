#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <vector>

namespace oncelook {

inline constexpr size_t kCacheLine = 64;

template <typename T>
constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// Uninitialised memory that starts on a cache line, and on huge pages if it is large.
class Buffer {
 public:
  Buffer() = default;
  /// Throws Error if there is not enough memory.
  explicit Buffer(size_t bytes);

  std::byte* data() const { return data_.get(); }
  size_t size() const { return size_; }

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };
  std::unique_ptr<std::byte, Free> data_;
  size_t size_ = 0;
};

/// Hands out pieces of large buffers, so that small layers get huge pages too.
class Arena {
 public:
  /// The piece starts on a cache line, and lives as long as the arena.
  std::byte* allocate(size_t bytes);

 private:
  std::vector<Buffer> buffers_;
  size_t used_ = 0;
};

}  // namespace oncelook
