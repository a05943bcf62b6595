#include "oncelook/tracking.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "geometry/assignment.h"
#include "geometry/overlap.h"
#include "oncelook/counting.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

Detection walker(float x, float y, float confidence = 0.9F, int class_id = 0) {
  return {box_around(x, y, 40, 40), confidence, class_id};
}

std::vector<int64_t> totals_of(const Tallies& tallies) {
  std::vector<int64_t> totals;
  for (const Tally& tally : tallies) totals.push_back(tally.total());
  return totals;
}

TEST(Assignment, EqualsTheBestOfAllPermutations) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const int rows = static_cast<int>(random() % 6);
    const int columns = static_cast<int>(random() % 6);
    std::vector<float> gains(size_t{1} * rows * columns);
    for (float& gain : gains) gain = static_cast<float>(random() % 12) - 4;
    const auto sum_of = [&](const std::vector<int>& column_of) {
      float sum = 0;
      for (int row = 0; row < rows; ++row) {
        const int column = column_of[row];
        if (column >= 0 && column < columns) sum += std::max(0.0F, gains[row * columns + column]);
      }
      return sum;
    };
    std::vector<int> order(std::max(rows, columns));
    std::iota(order.begin(), order.end(), 0);
    float best = 0;
    do {
      best = std::max(best, sum_of(order));
    } while (std::next_permutation(order.begin(), order.end()));
    std::vector<int> found = best_assignment(gains, rows, columns);
    EXPECT_EQ(sum_of(found), best);
    std::erase(found, -1);
    EXPECT_EQ(std::set(found.begin(), found.end()).size(), found.size());
  }
}

TEST(Tracker, IdentitiesHoldThroughCrossingsAndOcclusions) {
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const auto between = [&](float low, float high) {
      return std::uniform_real_distribution(low, high)(random);
    };
    const float speed = between(2, 7);
    const float lane = between(-15, 15);
    const int stride = 1 + seed % 2;
    Tracker tracker;
    TrackCounter counter({.lines = {{{20, -100}, {20, 100}}}});
    for (int frame = -40; frame < 40; frame += stride) {
      const float x = speed * static_cast<float>(frame);
      Detections seen = {walker(x + between(-1, 1), between(-1, 1))};
      // The second passes behind the first.
      if (std::abs(frame) > 4) seen.push_back(walker(-x + between(-1, 1), lane + between(-1, 1)));
      const Tracks tracks = tracker.update(seen, stride);
      ASSERT_EQ(tracks.ids, seen.size() == 1 ? std::vector{1} : (std::vector{1, 2})) << seed;
      counter.update(tracks);
    }
    EXPECT_THAT(totals_of(counter.tallies()), ElementsAre(2, 1, 1));
  }
}

TEST(Tracker, WeakBoxesCarryOnATrackButStartNone) {
  Tracker tracker;
  tracker.update(Detections{walker(0, 0)});
  for (int frame = 0; frame < 5; ++frame) {
    EXPECT_THAT(tracker.update(Detections{walker(0, 0, 0.15F), walker(200, 0, 0.15F)}).ids,
                ElementsAre(1));
  }
}

TEST(Tracker, AFlickerGetsNoIdentityAndALostTrackEnds) {
  Tracker tracker({.max_missed = 3});
  tracker.update(Detections{walker(0, 0)});
  EXPECT_THAT(tracker.update(Detections{walker(200, 0)}).ids, IsEmpty());
  EXPECT_THAT(tracker.update({}).ended, IsEmpty());
  EXPECT_THAT(tracker.update({}).ended, ElementsAre(1));
  tracker.update(Detections{walker(0, 0)});
  EXPECT_THAT(tracker.update(Detections{walker(0, 0)}).ids, ElementsAre(2));
}

TEST(Tracker, AnObjectOfTwoClassesCountsOnceUnderTheLikelier) {
  Tracker tracker;
  TrackCounter counter;
  counter.update(tracker.update(Detections{walker(0, 0, 0.5F, 7), walker(1, 0, 0.4F, 2)}));
  for (int frame = 0; frame < 3; ++frame) {
    counter.update(tracker.update(Detections{walker(0, 0, 0.8F, 2)}));
  }
  EXPECT_THAT(counter.tallies()[0].by_class, ElementsAre(Pair(2, 1)));
}

TEST(Counting, ALineCountsByDirectionBetweenItsEndsAndIgnoresTrembling) {
  for (const Line line : {Line{{0, 100}, {200, 100}}, Line{{200, 100}, {0, 100}}}) {
    TrackCounter counter({.lines = {line}});
    for (const float y : {50, 99, 101, 98, 102, 100, 120, 101, 99, 130, 60, 140}) {
      counter.update({{walker(100, y), walker(300, y)}, {1, 2}});
    }
    EXPECT_EQ(counter.tallies()[1].measure, "line 1 down");
    EXPECT_THAT(totals_of(counter.tallies()), ElementsAre(2, 2, 1));
  }
}

TEST(Counting, AZoneHasThosePresentItsPeakAndItsVisitors) {
  const Zone corner = {{0, 0}, {100, 0}, {100, 50}, {50, 50}, {50, 100}, {0, 100}};
  TrackCounter counter({.zones = {corner}});
  counter.update({{walker(25, 25), walker(75, 25), walker(75, 75)}, {1, 2, 3}});
  counter.update({{walker(25, 125), walker(25, 75)}, {1, 4}});
  counter.update({{walker(25, 25)}, {1}});
  EXPECT_THAT(totals_of(counter.tallies()), ElementsAre(4, 1, 2, 3));
  Tallies run;
  add_tallies(run, counter.tallies());
  add_tallies(run, counter.tallies());
  EXPECT_THAT(totals_of(run), ElementsAre(8, 2, 6));
}

}  // namespace
}  // namespace oncelook::testing
