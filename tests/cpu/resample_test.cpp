#include "geometry/resample.h"

#include <random>

#include "cpu/harness.h"

namespace oncelook::testing {
namespace {

Image noise(int width, int height, PixelFormat format = PixelFormat::rgb) {
  Image image(width, height, format);
  std::mt19937 random(3);
  std::generate_n(image.row(0), image.stride() * height,
                  [&] { return static_cast<uint8_t>(random()); });
  return image;
}

std::vector<float> input_of(ImageView image, const InputRecipe& recipe) {
  std::vector<float> input(size_t{1} * recipe.width * recipe.height * recipe.channels, -1);
  ThreadPool pool(2);
  InputWriter().write(image, recipe, place(recipe, image.width, image.height), input.data(), pool);
  return input;
}

// A grey row of levels, resampled to `width`.
std::vector<float> row_of(std::vector<uint8_t> levels, int width, Resampler resampler) {
  const ImageView image{levels.data(), static_cast<int>(levels.size()), 1, std::ssize(levels),
                        PixelFormat::grey};
  return input_of(image,
                  {.width = width, .height = 1, .channels = 1, .scale = 1, .resampler = resampler});
}

// OpenCV's and Pillow's figures come from those libraries.
TEST(Resample, FollowsEachFrameworksOwnRule) {
  for_each_instruction_set([] {
    const std::vector<uint8_t> levels = {0, 200, 40, 255};
    EXPECT_EQ(row_of(levels, 7, Resampler::darknet),
              (std::vector<float>{0, 100, 200, 120, 40, 147.5F, 255}));
    EXPECT_EQ(row_of(levels, 7, Resampler::opencv),
              (std::vector<float>{0, 71, 186, 120, 55, 178, 255}));
    EXPECT_EQ(row_of(levels, 7, Resampler::pillow_bicubic),
              (std::vector<float>{0, 67, 196, 119, 45, 184, 255}));
    EXPECT_EQ(row_of(levels, 3, Resampler::pillow_bicubic), (std::vector<float>{59, 119, 193}));
  });
}

TEST(Resample, DarknetsLastRowIsBlackWhereItsPositionRoundsDown) {
  const std::vector<uint8_t> white(333, 255);
  const InputRecipe recipe{.width = 1, .height = 320, .channels = 1};
  const auto last_row = [&](int height) {
    return input_of({white.data(), 1, height, 1, PixelFormat::grey}, recipe).back();
  };
  EXPECT_LT(last_row(333), 0.001);
  EXPECT_NEAR(last_row(333 - 1), 1, 0.001);
}

TEST(Resample, EveryInstructionSetAndPixelFormatGivesTheSameInput) {
  for (const auto resampler : {Resampler::darknet, Resampler::opencv, Resampler::pillow_bicubic}) {
    for (const auto& [width, height] : {std::pair{1, 1}, {70, 48}, {151, 33}, {9, 200}}) {
      const Image rgb = noise(width, height);
      Image bgra(width, height, PixelFormat::bgra);
      for (int i = 0; i < width * height; ++i) {
        std::reverse_copy(rgb.view().pixels + 3 * i, rgb.view().pixels + 3 * i + 3,
                          bgra.row(0) + 4 * i);
      }
      for (const int channels : {1, 3}) {
        const InputRecipe recipe{
            70, 48, channels, /*bgr=*/true, 1, resampler, ResizeMode::letterbox};
        const std::vector<float> expected = input_of(rgb, recipe);
        ASSERT_GE(std::ranges::min(expected), 0);
        for_each_instruction_set([&] {
          // A level that is rounded may fall either way.
          const float slack = resampler == Resampler::pillow_bicubic ? 1 : 1e-3F;
          EXPECT_THAT(input_of(bgra, recipe),
                      ::testing::Pointwise(::testing::FloatNear(slack), expected));
        });
      }
    }
  }
}

TEST(Resample, LetterboxesAndOrdersTheColours) {
  const std::vector<uint8_t> pixels = {10, 20, 30, 40, 50, 60};
  const InputRecipe recipe{2,
                           3,
                           3,
                           /*bgr=*/true,
                           2,
                           Resampler::opencv,
                           ResizeMode::letterbox,
                           LetterboxStyle::ultralytics,
                           7};
  EXPECT_EQ(input_of({pixels.data(), 2, 1, 6}, recipe),
            (std::vector<float>{14, 14, 14, 14, 14, 14, 60, 40, 20, 120, 100, 80, 14, 14, 14, 14,
                                14, 14}));
}

}  // namespace
}  // namespace oncelook::testing
