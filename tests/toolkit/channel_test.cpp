#include "api/toolkit/channel.h"

#include <gtest/gtest.h>

#include <thread>

namespace oncelook::testing {
namespace {

TEST(Channel, DeliversEverythingInOrderAfterItIsClosed) {
  Channel<int> channel(2);
  const std::jthread producer([&] {
    for (int item = 0; item < 1000; ++item) channel.push(item);
    channel.close();
  });
  int count = 0;
  while (const std::optional<int> item = channel.pop()) EXPECT_EQ(item, count++);
  EXPECT_EQ(count, 1000);
}

TEST(Channel, ClosingReleasesAProducerThatWaitsForRoom) {
  Channel<int> channel(1);
  channel.push(1);
  const std::jthread producer([&] { EXPECT_FALSE(channel.push(2)); });
  channel.close();
}

TEST(Channel, TheNewestReplacesWhatWaits) {
  Channel<int> channel(2);
  EXPECT_FALSE(channel.ready_within({}));
  EXPECT_EQ(channel.replace(1), 0);
  EXPECT_EQ(channel.replace(2), 1);
  EXPECT_EQ(channel.pop(), 2);
}

}  // namespace
}  // namespace oncelook::testing
