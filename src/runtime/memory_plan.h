#pragma once

#include <cstddef>
#include <vector>

namespace oncelook {

/// Memory that is in use from one step to another, both included.
struct Lifetime {
  size_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct MemoryPlan {
  /// One for each lifetime, on a cache line.
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

/// Lays the blocks out in one buffer, so that those in use at the same time do not overlap.
MemoryPlan plan_memory(const std::vector<Lifetime>& blocks);

}  // namespace oncelook
