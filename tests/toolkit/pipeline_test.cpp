#include "oncelook/pipeline.h"

#include <fmt/core.h>

#include "media/pixels.h"
#include "oncelook/draw.h"
#include "oncelook/picture.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

// Its 6x3 weights and 6 biases are noise, so each picture gets boxes of its own.
Detector noise_detector(const TempDir& folder, int threads) {
  const Tensor values = random_tensor({24}, 1);
  std::string weights(20, '\0');
  weights[4] = 2;
  weights.append(reinterpret_cast<const char*>(values.values<float>().data()), 24 * sizeof(float));
  folder.write("net.weights", weights);
  return Detector::load(folder.write("net.cfg",
                                     "[net]\nwidth=4\nheight=4\nchannels=3\n"
                                     "[convolutional]\nfilters=6\nsize=1\nactivation=linear\n"
                                     "[yolo]\nmask=0\nanchors=1,1\nclasses=1\nnum=1\n"),
                        {.threads = threads});
}

TEST(Pipeline, GivesWhatOneDetectionAtATimeGives) {
  const TempDir folder;
  std::vector<std::filesystem::path> pictures;
  for (int i = 0; i < 12; ++i) {
    write_picture(pictures.emplace_back(folder / fmt::format("{}.png", i)), noise_image(20 - i, 9));
  }
  folder.write("3.png", "not a picture");
  const DetectOptions options{.confidence = 0.01F};
  for (const int threads : {1, 3, 16}) {
    const Detector detector = noise_detector(folder, threads);
    size_t next = 0;
    const auto check = [&](const PictureResult& result) {
      ASSERT_EQ(result.index, next++);
      ASSERT_EQ(result.error.has_value(), result.index == 3 || result.index == 5);
      if (result.error) return;
      EXPECT_EQ(result.width, 20 - result.index);
      EXPECT_FALSE(result.detections.empty());
      EXPECT_EQ(result.detections, detector.detect(read_picture(pictures[result.index]), options));
    };
    detect_pictures(detector, pictures, options, check,
                    [](const PictureResult& result, Image& image) {
                      if (result.index == 5) throw Error(ErrorCode::io, "The disk is full.");
                      draw_detections(image, result.detections, {});
                    });
    EXPECT_EQ(next, pictures.size());
  }
}

}  // namespace
}  // namespace oncelook::testing
