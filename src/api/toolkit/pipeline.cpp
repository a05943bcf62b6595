#include "oncelook/pipeline.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "api/toolkit/in_order.h"
#include "oncelook/picture.h"

namespace oncelook {
namespace {

// Waiting results hold no pixels, so a wide window is cheap, and one slow picture stalls nobody.
constexpr size_t kResultsPerWorker = 16;

// Keeps the pixels that all workers hold below those of one picture of the largest size.
class PixelBudget {
 public:
  class Share {
   public:
    Share(PixelBudget& budget, int64_t pixels) : budget_(budget), pixels_(pixels) {
      std::unique_lock lock(budget_.mutex_);
      budget_.returned_.wait(lock, [this] { return budget_.free_ >= pixels_; });
      budget_.free_ -= pixels_;
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::scoped_lock lock(budget_.mutex_);
      budget_.free_ += pixels_;
      budget_.returned_.notify_all();
    }

   private:
    PixelBudget& budget_;
    int64_t pixels_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  int64_t free_ = kMaxPicturePixels;
};

// A pipe can be read only once, so it counts as nothing.
int64_t expected_pixels(const std::filesystem::path& picture) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(picture, unknown)) return 0;
  const PictureSize size = read_picture_size(picture);
  return int64_t{size.width} * size.height;
}

}  // namespace

void detect_pictures(const Detector& detector, std::span<const std::filesystem::path> pictures,
                     const DetectOptions& options, const ResultCallback& on_result,
                     const PixelsCallback& on_pixels) {
  const int workers = static_cast<int>(std::min<size_t>(detector.threads(), pictures.size()));
  DetectOptions worker_options = options;
  // With fewer pictures than threads, the workers share the idle ones.
  worker_options.single_thread = options.single_thread || workers == detector.threads();
  PixelBudget budget;

  const auto process = [&](size_t index) {
    PictureResult result{.index = index};
    try {
      const PixelBudget::Share share(budget, workers > 1 ? expected_pixels(pictures[index]) : 0);
      Image image = read_picture(pictures[index], &result.note);
      result.width = image.width();
      result.height = image.height();
      const auto start = std::chrono::steady_clock::now();
      result.detections = detector.detect(image, worker_options);
      const auto time = std::chrono::steady_clock::now() - start;
      result.milliseconds = std::chrono::duration<double, std::milli>(time).count();
      if (on_pixels) on_pixels(result, image);
    } catch (const Error& error) {
      result.error = error;
    }
    return result;
  };
  if (workers > 1) {
    map_in_order(pictures.size(), workers, workers * kResultsPerWorker, process, on_result);
    return;
  }
  for (size_t index = 0; index < pictures.size(); ++index) {
    PictureResult result = process(index);
    on_result(result);
  }
}

}  // namespace oncelook
