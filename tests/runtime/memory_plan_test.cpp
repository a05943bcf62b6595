#include "runtime/memory_plan.h"

#include <random>

#include "support/support.h"

namespace oncelook::testing {
namespace {

TEST(MemoryPlan, AChainNeedsTwoBlocks) {
  EXPECT_EQ(plan_memory({{640, 0, 1}, {640, 1, 2}, {640, 2, 3}, {640, 3, 4}}).bytes, 1280);
}

TEST(MemoryPlan, BlocksInUseTogetherNeverOverlap) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::vector<Lifetime> blocks(30);
    for (Lifetime& block : blocks) {
      const auto first = static_cast<int>(random() % 20);
      block = {1 + random() % 1000, first, first + static_cast<int>(random() % 6)};
    }
    const MemoryPlan plan = plan_memory(blocks);
    for (size_t i = 0; i < blocks.size(); ++i) {
      ASSERT_EQ(plan.offsets[i] % 64, 0);
      ASSERT_LE(plan.offsets[i] + blocks[i].bytes, plan.bytes);
      for (size_t j = 0; j < i; ++j) {
        ASSERT_TRUE(blocks[i].last < blocks[j].first || blocks[j].last < blocks[i].first ||
                    plan.offsets[i] + blocks[i].bytes <= plan.offsets[j] ||
                    plan.offsets[j] + blocks[j].bytes <= plan.offsets[i]);
      }
    }
  }
}

}  // namespace
}  // namespace oncelook::testing
