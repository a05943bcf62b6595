#include "geometry/placement.h"

#include <rapidcheck.h>

#include <array>

#include "support/support.h"

namespace oncelook {
namespace {

InputRecipe letterbox_recipe(LetterboxStyle style, int width, int height) {
  return {.width = width, .height = height, .resize = ResizeMode::letterbox, .letterbox = style};
}

std::array<int, 4> covered_pixels(const Placement& p) {
  return {p.left, p.top, p.width, p.height};
}

void expect_box_near(const Box& actual, const Box& expected) {
  EXPECT_NEAR(actual.x1, expected.x1, 0.01);
  EXPECT_NEAR(actual.y1, expected.y1, 0.01);
  EXPECT_NEAR(actual.x2, expected.x2, 0.01);
  EXPECT_NEAR(actual.y2, expected.y2, 0.01);
}

TEST(Placement, StretchesEachAxisByItself) {
  const Placement placement = place({.width = 400, .height = 200}, 1000, 1000);
  EXPECT_EQ(covered_pixels(placement), (std::array{0, 0, 400, 200}));
  expect_box_near(placement.to_picture({40, 20, 400, 100}), {100, 100, 1000, 500});
}

TEST(Placement, MapsDarknetsLetterboxBack) {
  const InputRecipe recipe = letterbox_recipe(LetterboxStyle::darknet, 416, 416);
  expect_box_near(place(recipe, 1920, 1080).to_picture({104, 91, 416, 208}), {480, 0, 1920, 540});
  expect_box_near(place(recipe, 1080, 1920).to_picture({91, 104, 208, 416}), {0, 480, 540, 1920});
  // The odd padding of 105 is drawn as 52 and undone as 52.5.
  const Placement odd = place(recipe, 640, 479);
  EXPECT_EQ(covered_pixels(odd), (std::array{0, 52, 416, 311}));
  expect_box_near(odd.to_picture({0, 52.5F, 208, 363.5F}), {0, 0, 320, 479});
}

TEST(Placement, FollowsEachFrameworksRounding) {
  const auto placed = [](LetterboxStyle style, int height) {
    return covered_pixels(place(letterbox_recipe(style, 320, 320), 640, height));
  };
  EXPECT_EQ(placed(LetterboxStyle::ultralytics, 479), (std::array{0, 40, 320, 240}));
  EXPECT_EQ(placed(LetterboxStyle::ultralytics, 477), (std::array{0, 41, 320, 238}));
  EXPECT_EQ(placed(LetterboxStyle::floor_centred, 479), (std::array{0, 40, 320, 239}));
  EXPECT_EQ(placed(LetterboxStyle::floor_top_left, 479), (std::array{0, 0, 320, 239}));
  const Placement odd = place(letterbox_recipe(LetterboxStyle::ultralytics, 640, 640), 640, 479);
  expect_box_near(odd.to_picture({10, 80, 20, 559}), {10, 0, 20, 479});
}

TEST(Placement, AlwaysLiesInsideTheInput) {
  EXPECT_TRUE(rc::check([] {
    const auto side = rc::gen::oneOf(rc::gen::inRange(1, 40), rc::gen::inRange(1, 60'000));
    const auto style = static_cast<LetterboxStyle>(*rc::gen::resize(100, rc::gen::inRange(0, 4)));
    const InputRecipe recipe = letterbox_recipe(style, *side, *side);
    const Placement p = place(recipe, *side, *side);
    RC_ASSERT(p.width >= 1 && p.left >= 0 && p.left + p.width <= recipe.width);
    RC_ASSERT(p.height >= 1 && p.top >= 0 && p.top + p.height <= recipe.height);
    RC_ASSERT(p.width >= recipe.width - 1 || p.height >= recipe.height - 1);
  }));
}

TEST(InputRecipe, DescribesItself) {
  EXPECT_EQ(describe(InputRecipe{.width = 416, .height = 320}),
            "416x320 RGB, 0 to 1, stretched, Darknet's bilinear");
}

}  // namespace
}  // namespace oncelook
