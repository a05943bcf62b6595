#include "runtime/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/buffer.h"

namespace oncelook {

MemoryPlan plan_memory(const std::vector<Lifetime>& blocks) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return blocks[i].bytes; });

  // Largest first, each in the lowest gap that holds it.
  MemoryPlan plan{.offsets = std::vector<size_t>(blocks.size())};
  std::multimap<size_t, const Lifetime*> placed;
  for (const size_t index : order) {
    const Lifetime& block = blocks[index];
    if (block.bytes == 0) break;
    size_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (start >= offset + block.bytes) break;
      if (other->last < block.first || other->first > block.last) continue;
      offset = std::max(offset, round_up(start + other->bytes, kCacheLine));
    }
    placed.emplace(offset, &block);
    plan.offsets[index] = offset;
    plan.bytes = std::max(plan.bytes, offset + block.bytes);
  }
  return plan;
}

}  // namespace oncelook
