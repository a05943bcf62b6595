#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace oncelook {

/// The numbers 0 to count - 1, grouped by a small key and ascending within each group.
class Buckets {
 public:
  template <typename KeyOf>
  Buckets(size_t count, size_t keys, const KeyOf& key_of) : members_(count), starts_(keys + 1) {
    for (size_t i = 0; i < count; ++i) ++starts_[key_of(i) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::vector<size_t> next = starts_;
    for (size_t i = 0; i < count; ++i) members_[next[key_of(i)]++] = static_cast<uint32_t>(i);
  }

  std::span<uint32_t> operator[](size_t key) {
    return {members_.data() + starts_[key], starts_[key + 1] - starts_[key]};
  }
  /// How many members the groups before this one hold.
  size_t start(size_t key) const { return starts_[key]; }

 private:
  std::vector<uint32_t> members_;
  std::vector<size_t> starts_;
};

}  // namespace oncelook
