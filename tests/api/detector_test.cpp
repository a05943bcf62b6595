#include "oncelook/detector.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

#include "support/support.h"

namespace oncelook::testing {
namespace {

using ::testing::HasSubstr;

class DetectorTest : public ::testing::Test {
 protected:
  DetectorTest() {
    folder.write("net.cfg",
                 "[net]\nwidth=64\nheight=48\nchannels=3\n"
                 "[convolutional]\nfilters=32\nsize=3\nstride=2\npad=1\nactivation=leaky\n"
                 "[convolutional]\nfilters=32\nsize=3\nstride=2\npad=1\nactivation=mish\n"
                 "[convolutional]\nfilters=16\nsize=1\nactivation=linear\n"
                 "[yolo]\nclasses=3\nnum=2\nanchors=8,8,20,12\n");
    const int64_t count = describe_model(folder / "net.cfg").parameters;
    const Tensor weights = random_tensor({count}, 1, -0.3F, 0.3F);
    const std::array<int32_t, 5> header = {0, 2, 0, 0, 0};
    std::string bytes(reinterpret_cast<const char*>(header.data()), sizeof header);
    folder.write(
        "net.weights",
        bytes.append(reinterpret_cast<const char*>(weights.values<float>().data()), count * 4));
    std::mt19937 random(1);
    std::generate_n(picture.row(0), picture.stride() * picture.height(),
                    [&] { return static_cast<uint8_t>(random()); });
  }

  Detector load(int threads = 2) const {
    return Detector::load(folder / "net.cfg", {.threads = threads});
  }

  TempDir folder;
  Image picture{90, 70};
};

TEST_F(DetectorTest, TilesGiveTheSameBoxesOnAnyThreads) {
  const Detections found = load(1).detect(picture, {.tile = 48});
  EXPECT_NE(found, load(1).detect(picture));
  EXPECT_EQ(load(4).detect(picture, {.tile = 48}), found);
  EXPECT_EQ(load().detect(picture, {.tile = 90}), load().detect(picture));
  EXPECT_THAT(error_of([&] { (void)load().detect(picture, {.tile = -1}); }),
              HasSubstr("32 pixels"));
  EXPECT_THAT(error_of([&] { (void)load().detect(picture, {.tile = 48, .tile_overlap = 1}); }),
              HasSubstr("overlap"));
}

TEST_F(DetectorTest, GivesClippedBoxesBestFirst) {
  const Detections found = load().detect(picture);
  ASSERT_GT(found.size(), 10);
  EXPECT_TRUE(std::ranges::is_sorted(found, std::greater(), &Detection::confidence));
  for (const auto& [box, confidence, class_id] : found) {
    EXPECT_TRUE(box.x1 >= 0 && box.y1 >= 0 && box.x2 <= 90 && box.y2 <= 70 && confidence > 0.25F);
  }
}

TEST_F(DetectorTest, FiltersClassesBeforeTheCap) {
  const Detections found =
      load().detect(picture, {.confidence = 0.01F, .classes = {2}, .max_detections = 5});
  EXPECT_THAT(found, ::testing::AllOf(::testing::SizeIs(5),
                                      ::testing::Each(::testing::Field(&Detection::class_id, 2))));
}

TEST_F(DetectorTest, LazyAndDenseHeadsGiveTheSameBoxes) {
  const Detector detector = load();
  for (const float confidence : {0.001F, 0.25F, 0.5F, 0.6F, 0.7F, 0.9F}) {
    EXPECT_EQ(detector.detect(picture, {.confidence = confidence}),
              detector.detect(picture, {.confidence = confidence, .dense_heads = true}));
  }
}

TEST_F(DetectorTest, ManyCallersAndAnyThreadCountGetTheSameBoxes) {
  const Detections expected = load(1).detect(picture);
  const Detector detector = load(3);
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&, caller] {
      for (int i = 0; i < 10; ++i) {
        EXPECT_EQ(detector.detect(picture, {.single_thread = caller == 0}), expected);
      }
    });
  }
}

TEST_F(DetectorTest, ProfilesEachStepFromPixelsToBoxes) {
  const std::vector<StepProfile> rows = load().profile(picture, {}, 3);
  EXPECT_EQ(rows.front().kernel, "resample");
  EXPECT_EQ(rows[1].shape, "32x24 3>32");
  EXPECT_GT(rows[1].arithmetic_limit_ms, 0);
  EXPECT_EQ(rows.back().kernel, "NMS");
}

TEST_F(DetectorTest, NamesWhatIsWrongWithItsArguments) {
  const Detector detector = load();
  const auto error = [&](ImageView image, const DetectOptions& options) {
    return error_of([&] { (void)detector.detect(image, options); });
  };
  EXPECT_THAT(error({}, {}), HasSubstr("0x0 with a null pointer"));
  EXPECT_THAT(error({picture.view().pixels, 90, 70, 90}, {}), HasSubstr("at least 270 bytes"));
  EXPECT_THAT(error(picture, {.confidence = 25}), HasSubstr("from 0 to 1, not 25"));
  EXPECT_THAT(error(picture, {.iou = NAN}), HasSubstr("IoU"));
  EXPECT_THAT(error(picture, {.classes = {3}}), HasSubstr("no class 3"));
  EXPECT_THAT(error(picture, {.max_detections = 0}), HasSubstr("1 or more"));
}

}  // namespace
}  // namespace oncelook::testing
