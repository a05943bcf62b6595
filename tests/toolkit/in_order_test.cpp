#include "api/toolkit/in_order.h"

#include <rapidcheck.h>

#include <atomic>
#include <numeric>

#include "base/error.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

TEST(MapInOrder, KeepsTheOrderAndNeverRunsPastItsWindow) {
  EXPECT_TRUE(rc::check([] {
    const auto count = *rc::gen::inRange<size_t>(0, 30);
    const auto window = *rc::gen::inRange<size_t>(1, 6);
    std::atomic<size_t> consumed = 0;
    std::atomic<bool> ran_ahead = false;
    std::vector<size_t> order;
    map_in_order(
        count, *rc::gen::inRange(1, 5), window,
        [&](size_t index) {
          if (index > consumed + window) ran_ahead = true;
          return index;
        },
        [&](size_t index) {
          order.push_back(index);
          ++consumed;
        });
    std::vector<size_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    RC_ASSERT(order == expected);
    RC_ASSERT(!ran_ahead);
  }));
}

TEST(MapInOrder, AnExceptionEndsTheRunInItsTurn) {
  const auto refuse_five = [](size_t index) {
    if (index == 5) fail(ErrorCode::io, "five");
    return index;
  };
  size_t last = 0;
  const auto keep = [&last](size_t index) { return last = index; };
  EXPECT_EQ(error_of([&] { map_in_order(1'000'000'000, 3, 4, refuse_five, keep); }), "five");
  EXPECT_EQ(last, 4);
  const auto same = [](size_t index) { return index; };
  EXPECT_EQ(error_of([&] { map_in_order(1'000'000'000, 3, 4, same, refuse_five); }), "five");
}

}  // namespace
}  // namespace oncelook::testing
