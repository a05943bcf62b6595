#include "oncelook/draw.h"

#include <rapidcheck.h>

#include <cmath>
#include <future>

#include "media/fonts.h"
#include "media/pixels.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

Color color_at(Image& image, int x, int y) {
  const uint8_t* pixel = image.row(y) + 3 * x;
  return {pixel[0], pixel[1], pixel[2]};
}

int64_t changed_values(const Image& image) {
  return std::ranges::count_if(values_of(image), [](int value) { return value != 1; });
}

Image annotated(int width, int height, const Detections& detections, DrawOptions options = {}) {
  Image image = flat_image(width, height, 1);
  const std::vector<std::string> names = {"piéton", "собака", "自行车"};
  draw_detections(image, detections, names, options);
  return image;
}

TEST(Draw, ARectangleIsCentredOnItsEdgeAndHollow) {
  Image image = flat_image(20, 20, 0);
  const Color red{255, 0, 0};
  draw_rectangle(image, {5, 5, 15, 20}, red, 2);
  for (int x = 0; x < 20; ++x) {
    EXPECT_EQ(color_at(image, x, 10) == red, x == 4 || x == 5 || x == 14 || x == 15) << x;
  }
  EXPECT_EQ(color_at(image, 10, 18), red) << "The line keeps its width at the picture's edge";
}

TEST(Draw, ColoursFollowThePixelFormat) {
  Image image = flat_image(1, 1, 100, PixelFormat::bgra);
  fill_rectangle(image, {0, 0, 1, 1}, {200, 100, 0}, 0.5F);
  EXPECT_THAT(values_of(image), ::testing::ElementsAre(50, 100, 150, 100));
}

TEST(Draw, AccentsCyrillicAndCjkHaveTheirOwnShapes) {
  ASSERT_TRUE(can_draw_text("éÖжя犬자")) << "Install the fonts of scripts/packages/build.txt";
  EXPECT_FALSE(can_draw_text("\U0010FFFD"));
  const TextMask missing = render_text("\U0010FFFD", 20);
  for (const auto& [a, b] : {std::pair{"é", "e"}, {"ж", "я"}, {"犬", "猫"}, {"자", "차"}}) {
    EXPECT_NE(render_text(a, 20).coverage, render_text(b, 20).coverage);
    EXPECT_NE(render_text(a, 20).coverage, missing.coverage);
  }
}

TEST(Draw, LabelsKeepTheirShareOfThePicture) {
  const auto share = [](int side) {
    const auto size = static_cast<float>(side);
    const Detections box = {{{0.2F * size, 0.3F * size, 0.8F * size, 0.9F * size}, 0.9F, 1}};
    return static_cast<double>(changed_values(annotated(side, side, box))) / side / side;
  };
  EXPECT_NEAR(share(1200) / share(600), 1, 0.3);
}

TEST(Draw, ALabelAtTheEdgeStaysWhole) {
  const auto label_area = [](Box box) {
    return changed_values(annotated(300, 200, {{box, 0.9F, 0}})) -
           changed_values(annotated(300, 200, {{box, 0.9F, 0}}, {.labels = false}));
  };
  EXPECT_GT(label_area({295, 0, 300, 5}), 0.9 * label_area({100, 100, 105, 105}));
}

TEST(Draw, TwoLabelsOfOneBoxDoNotHideEachOther) {
  const Box box{50, 50, 250, 150};
  const int64_t frame = changed_values(annotated(300, 200, {{box, 0.9F, 0}}, {.labels = false}));
  const int64_t one = changed_values(annotated(300, 200, {{box, 0.9F, 0}})) - frame;
  const int64_t two = changed_values(annotated(300, 200, {{box, 0.9F, 0}, {box, 0.9F, 0}})) - frame;
  EXPECT_EQ(two, 2 * one);
}

TEST(Draw, LabelsLeaveMostOfACrowdedPictureVisible) {
  Detections crowd;
  for (int i = 0; i < 40; ++i) {
    const auto x = static_cast<float>(i * 37 % 150);
    const auto y = static_cast<float>(i * 3);
    crowd.push_back({{x, y, x + 4, y + 4}, 0.5F, 0});
  }
  const double share =
      static_cast<double>(changed_values(annotated(160, 120, crowd))) / (160 * 120 * 3);
  EXPECT_GT(share, 0.2);
  EXPECT_LT(share, 0.35);
}

TEST(Draw, AnyBoxAndAnyBytesStayInsideThePicture) {
  EXPECT_TRUE(rc::check([](const std::string& name, int class_id) {
    const auto edge = rc::gen::element(-1e30F, -3.F, 0.F, 2.5F, 9.F, 1e30F, NAN, INFINITY);
    const int width = *rc::gen::inRange(1, 30);
    Image image = flat_image(width, *rc::gen::inRange(1, 30), 1);
    const Detections boxes = {{{*edge, *edge, *edge, *edge}, 0.5F, class_id}, {{0, 0, 1, 1}, 1, 0}};
    draw_detections(image, boxes, std::span(&name, 1));
    RC_ASSERT(changed_values(image) > 0);
  }));
}

TEST(Draw, ThreadsGetTheSamePicture) {
  const auto draw = [] {
    return values_of(
        annotated(200, 100, {{{9, 30, 90, 90}, 0.9F, 2}, {{99, 9, 190, 90}, 0.5F, 1}}));
  };
  auto other = std::async(std::launch::async, draw);
  const std::vector<int> pixels = draw();
  EXPECT_EQ(other.get(), pixels);
}

}  // namespace
}  // namespace oncelook::testing
