#include <rapidcheck.h>

#include <cmath>

#include "geometry/tile_stand_in.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// One object in each square of `pitch` pixels, of any size that leaves a gap to the next.
TileStandIn scattered_objects(int columns, int rows, int pitch, uint32_t seed) {
  TileStandIn scene{.width = columns * pitch, .height = rows * pitch};
  std::mt19937 random(seed);
  const auto span = [&](int square) {
    const int length = 6 + static_cast<int>(random() % (pitch - 10));
    const int start = square * pitch + static_cast<int>(random() % (pitch - 4 - length));
    return std::pair<float, float>(start, start + length);
  };
  for (int square = 0; square < columns * rows; ++square) {
    const auto [left, right] = span(square % columns);
    const auto [top, bottom] = span(square / columns);
    scene.truth.push_back({{left, top, right, bottom}, 0.9F, static_cast<int>(random() % 2)});
  }
  return scene;
}

// Tiles from 0 to 100 and from 60 to 160, and the whole picture.
Detections merge_two_tiles(const Detections& left, const Detections& right,
                           const Detections& whole = {}, bool across_classes = false) {
  const std::vector<TileGrid> grids = tile_pyramid(160, 100, 100, 0.2F);
  const std::vector<TileFindings> levels = {{grids[0], {left, right}}, {grids[1], {whole}}};
  return merge_tiles(levels, across_classes);
}

TEST(TileGrid, CoversThePictureWithAtLeastTheOverlap) {
  EXPECT_TRUE(rc::check([] {
    const int width = *rc::gen::inRange(1, 5000);
    const int side = *rc::gen::inRange(32, 700);
    const float overlap = static_cast<float>(*rc::gen::inRange(0, 76)) / 100;
    const TileGrid grid(width, 20, side, overlap);
    RC_ASSERT(grid.tile(0).x1 == 0);
    RC_ASSERT(grid.tile(grid.count() - 1).x2 == width);
    for (int i = 0; i < grid.count(); ++i) {
      const Box tile = grid.tile(i);
      RC_ASSERT(tile.width() == std::min(side, width) && tile.height() == 20);
      RC_ASSERT(grid.home_of(tile) == i);
      if (i > 0) RC_ASSERT(grid.tile(i - 1).x2 - tile.x1 >= std::floor(overlap * side));
    }
  }));
}

TEST(TileGrid, APyramidEndsWithTheWholePicture) {
  const std::vector<TileGrid> grids = tile_pyramid(20'000, 9'000, 640, 0.2F);
  ASSERT_THAT(grids, SizeIs(4));
  EXPECT_EQ(grids[1].side(), 2560);
  EXPECT_EQ(grids[3].tile(0), (Box{0, 0, 20'000, 9'000}));
  EXPECT_THAT(tile_pyramid(3000, 3000, 640, 0.2F), SizeIs(2));
}

TEST(TileMerge, GivesEachObjectOnceWhateverItsSizeAndTheOverlap) {
  EXPECT_TRUE(rc::check([] {
    const int pitch = *rc::gen::element(30, 90, 400);
    const TileStandIn scene = scattered_objects(4, 3, pitch, *rc::gen::arbitrary<uint32_t>());
    const Detections found =
        scene.merged(*rc::gen::inRange(80, 200), *rc::gen::element(0.0F, 0.1F, 0.2F, 0.5F));
    RC_ASSERT(found.size() == scene.truth.size());
    RC_ASSERT(scene.matches(found, 0.7F) == std::ssize(found));
  }));
}

TEST(TileMerge, FindsObjectsThatNoSmallTileRecognises) {
  TileStandIn scene = scattered_objects(3, 3, 900, 1);
  scene.least_share = 0.4F;
  scene.least_size = 0.05F;
  scene.truth.push_back({{100, 200, 2500, 2600}, 0.9F, 0});
  const Detections found = scene.merged(100, 0.2F);
  EXPECT_THAT(found, SizeIs(scene.truth.size()));
  EXPECT_EQ(scene.matches(found, 0.9F), scene.truth.size());
}

TEST(TileMerge, TakesAHundredThousandObjects) {
  TileStandIn scene = scattered_objects(320, 320, 60, 1);
  scene.least_size = 0.009F;
  const Detections found = scene.merged(640, 0.2F);
  EXPECT_THAT(found, SizeIs(102'400));
  EXPECT_EQ(scene.matches(found, 0.999F), 102'400);
}

TEST(TileMerge, TheTileWithTheBestViewDecides) {
  const Detection sliver{{92, 10, 100, 30}, 0.9F, 0};
  const Detection whole{{92, 10, 120, 30}, 0.6F, 0};
  const Detection other_class{whole.box, 0.6F, 1};
  EXPECT_THAT(merge_two_tiles({sliver}, {whole}), ElementsAre(whole));
  EXPECT_THAT(merge_two_tiles({sliver}, {other_class}), ElementsAre(other_class));
  EXPECT_THAT(merge_two_tiles({sliver}, {}), IsEmpty());
}

TEST(TileMerge, KeepsWhatOneTileHoldsApart) {
  const Detections pair = {{{65, 10, 90, 40}, 0.9F, 0}, {{68, 10, 93, 40}, 0.8F, 0}};
  EXPECT_EQ(merge_two_tiles(pair, pair), pair);
}

TEST(TileMerge, JoinsClassesOnlyWhenAsked) {
  const Detection left{{20, 10, 100, 30}, 0.9F, 0};
  const Detection right{{60, 10, 140, 30}, 0.6F, 1};
  EXPECT_THAT(merge_two_tiles({left}, {right}), SizeIs(2));
  EXPECT_THAT(merge_two_tiles({left}, {right}, {}, true),
              ElementsAre(Detection{{20, 10, 140, 30}, 0.9F, 0}));
}

TEST(TileMerge, ACoarseGridAddsNeitherCrowdsNorWhatTheTilesWouldHaveSeen) {
  const Detections left = {{{5, 10, 50, 55}, 0.9F, 0}};
  const Detections right = {{{105, 40, 150, 85}, 0.8F, 0}};
  const Detection crowd{{5, 10, 150, 85}, 0.7F, 0};
  const Detection unseen{{40, 10, 120, 60}, 0.7F, 1};
  EXPECT_THAT(merge_two_tiles(left, right, {crowd, unseen}), ElementsAre(left[0], right[0]));
  const Detection around_them{crowd.box, 0.7F, 1};
  EXPECT_THAT(merge_two_tiles(left, right, {around_them}), SizeIs(3));
}

TEST(TileMerge, ALargeObjectTakesItsPiecesButNotItsNeighbours) {
  const Detection large{{10, 10, 150, 90}, 0.7F, 0};
  const Detection piece{{40, 20, 100, 50}, 0.8F, 0};
  const Detection misread_piece{{30, 60, 100, 85}, 0.5F, 1};
  const Detection in_front{{15, 50, 35, 80}, 0.6F, 0};
  const Detection small_at_the_wrong_scale{{120, 2, 130, 8}, 0.9F, 0};
  EXPECT_THAT(
      merge_two_tiles({piece, misread_piece, in_front}, {}, {large, small_at_the_wrong_scale}),
      ElementsAre(large, in_front));
}

}  // namespace
}  // namespace oncelook::testing
