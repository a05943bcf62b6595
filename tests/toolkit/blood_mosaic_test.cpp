// Merging on real crowds: the true boxes of 100 BCCD pictures, laid out as one picture.
#include <fmt/core.h>

#include "geometry/tile_stand_in.h"
#include "oncelook/dataset.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

TileStandIn blood_mosaic() {
  const Dataset dataset = read_dataset(test_data() / "bccd", {.split = "train"});
  TileStandIn mosaic{.width = 6400, .height = 4800};
  for (int i = 0; i < 100; ++i) {
    const int left = i % 10 * 640;
    const int top = i / 10 * 480;
    for (Label label : dataset.splits[0].samples.at(i).labels) {
      label.box.left += left;
      label.box.top += top;
      if (!label.degenerate) mosaic.truth.push_back({label.box.corners(), 0.9F, label.class_id});
    }
  }
  return mosaic;
}

void expect_counts_within(const TileStandIn& mosaic, float overlap, double share, float least_iou) {
  for (const int side : {300, 416, 512, 1000}) {
    SCOPED_TRACE(fmt::format("tiles of {}, overlap {}", side, overlap));
    const Detections found = mosaic.merged(side, overlap);
    for (const int id : {0, 1, 2}) {
      const double count = std::ranges::count(mosaic.truth, id, &Detection::class_id);
      EXPECT_NEAR(std::ranges::count(found, id, &Detection::class_id), count, share * count);
    }
    EXPECT_GE(mosaic.matches(found, least_iou), (1 - share) * mosaic.truth.size());
  }
}

TEST(BloodMosaic, TrueBoxesComeBackWhole) {
  SKIP_WITHOUT_TEST_DATA();
  expect_counts_within(blood_mosaic(), 0.2F, 0, 0.9F);
}

TEST(BloodMosaic, CountsHoldWithShakyBoxesAndMissedSlivers) {
  SKIP_WITHOUT_TEST_DATA();
  TileStandIn mosaic = blood_mosaic();
  mosaic.noise = 0.05F;
  mosaic.least_share = 0.2F;
  mosaic.least_size = 0.02F;
  for (const float overlap : {0.1F, 0.2F, 0.5F}) expect_counts_within(mosaic, overlap, 0.01, 0.5F);
}

}  // namespace
}  // namespace oncelook::testing
