#include "base/thread_pool.h"

#include <atomic>
#include <thread>

#include "base/error.h"
#include "support/support.h"

namespace oncelook {
namespace {

TEST(ThreadPool, RunsEachTaskOnceAndNeverSharesAThreadNumber) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int count = 0; count < 200; ++count) {
      std::vector<int> runs(count);
      std::vector<std::atomic<int>> inside(threads);
      pool.run(count, [&](int task, int thread) {
        EXPECT_EQ(inside.at(thread)++, 0);
        ++runs[task];
        --inside[thread];
      });
      EXPECT_THAT(runs, ::testing::Each(1));
    }
  }
}

TEST(ThreadPool, ServesSeveralCallersAndNestedCalls) {
  ThreadPool pool(3);
  std::atomic<int> total = 0;
  const auto call = [&] {
    for (int round = 0; round < 100; ++round) {
      pool.run(4, [&](int, int) { pool.run(3, [&](int, int) { ++total; }); });
    }
  };
  {
    const std::jthread first(call);
    const std::jthread second(call);
  }
  EXPECT_EQ(total, 2 * 100 * 4 * 3);
}

TEST(ThreadPool, PassesOnAnErrorAndStaysUsable) {
  ThreadPool pool(3);
  const auto fail_at_seven = [](int task, int) {
    if (task == 7) fail(ErrorCode::io, "task {}", task);
  };
  EXPECT_EQ(testing::error_of([&] { pool.run(20, fail_at_seven); }), "task 7");
  std::atomic<int> total = 0;
  pool.run(20, [&](int, int) { ++total; });
  EXPECT_EQ(total, 20);
}

TEST(ThreadPool, RefusesAbsurdCounts) {
  EXPECT_THAT(testing::error_of([] { ThreadPool(-1).threads(); }), ::testing::HasSubstr("not -1"));
}

}  // namespace
}  // namespace oncelook
