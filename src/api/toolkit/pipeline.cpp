#include "oncelook/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "api/toolkit/in_order.h"
#include "oncelook/picture.h"

namespace oncelook {
namespace {

// Waiting results hold no pixels, so a wide window is cheap, and one slow picture stalls nobody.
constexpr size_t kResultsPerWorker = 16;

constexpr int64_t kPixelsSideBySide = int64_t{1} << 28;

// Limits the pixels that all workers hold. A picture with more than that runs alone.
class PixelBudget {
 public:
  class Share {
   public:
    Share(PixelBudget& budget, int64_t pixels)
        : budget_(budget), pixels_(std::min(pixels, kPixelsSideBySide)) {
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
  int64_t free_ = kPixelsSideBySide;
};

// A picture, or one page of it.
struct PictureJob {
  size_t index;
  std::optional<StackPage> page;
};

// A pipe can be read only once, so nothing may look ahead in it.
bool can_look_ahead(const std::filesystem::path& picture) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(picture, unknown);
}

std::vector<PictureJob> list_jobs(std::span<const std::filesystem::path> pictures, Pages pages) {
  std::vector<PictureJob> jobs;
  for (size_t index = 0; index < pictures.size(); ++index) {
    const std::filesystem::path& picture = pictures[index];
    std::vector<StackPage> stack;
    if (pages == Pages::all && picture_format_of(picture) == PictureFormat::tiff &&
        can_look_ahead(picture)) {
      try {
        stack = stack_pages(picture);
      } catch (const Error&) {
        // Reading the picture meets the same fault, in its turn.
      }
    }
    if (stack.empty()) jobs.push_back({index});
    for (const StackPage& page : stack) jobs.push_back({index, page});
  }
  return jobs;
}

int64_t expected_pixels(const std::filesystem::path& picture, const PictureJob& job) {
  if (!can_look_ahead(picture)) return 0;
  const PictureSize size = job.page ? job.page->size : read_picture_size(picture);
  return int64_t{size.width} * size.height;
}

// Empty unless the picture shrinks so much that objects which are plain to see get lost.
std::string shrinking_hint(const PictureResult& result, const ModelInfo& model) {
  constexpr double kMostShrinking = 6;
  // The cell of most models' finest grid.
  constexpr int kLeastObject = 8;
  const double shrinking =
      std::max(1.0 * result.width / model.width, 1.0 * result.height / model.height);
  if (shrinking <= kMostShrinking) return {};
  return fmt::format(
      "The picture shrinks {:.0f} times to fit the network, so objects under about {:.0f} pixels "
      "will vanish. To find them, try --tile {}.",
      shrinking, shrinking * kLeastObject, std::max({model.width, model.height, kMinTile}));
}

}  // namespace

void detect_pictures(const Detector& detector, std::span<const std::filesystem::path> pictures,
                     const DetectOptions& options, const ResultCallback& on_result,
                     const PixelsCallback& on_pixels, Pages pages) {
  const std::vector<PictureJob> jobs = list_jobs(pictures, pages);
  const int workers = static_cast<int>(std::min<size_t>(detector.threads(), jobs.size()));
  DetectOptions worker_options = options;
  // With fewer pictures than threads, the workers share the idle ones. One picture's tiles keep
  // every thread busy, so such pictures take turns, while others are read and saved.
  const bool take_turns = options.tile != 0 && !options.single_thread;
  worker_options.single_thread =
      options.single_thread || (workers == detector.threads() && !take_turns);
  std::mutex turn;
  PixelBudget budget;

  const auto search = [&](const Image& image, PictureResult& result) {
    const auto lock = take_turns ? std::unique_lock(turn) : std::unique_lock<std::mutex>();
    const auto start = std::chrono::steady_clock::now();
    result.detections = detector.detect(image, worker_options);
    const auto time = std::chrono::steady_clock::now() - start;
    result.milliseconds = std::chrono::duration<double, std::milli>(time).count();
  };
  const auto process = [&](size_t number) {
    const PictureJob& job = jobs[number];
    const std::filesystem::path& picture = pictures[job.index];
    PictureResult result{.index = job.index};
    if (job.page) result.page = job.page->number;
    try {
      const PixelBudget::Share share(budget, workers > 1 ? expected_pixels(picture, job) : 0);
      Image image = job.page ? read_page(picture, *job.page, &result.note)
                             : read_picture(picture, &result.note);
      result.width = image.width();
      result.height = image.height();
      search(image, result);
      if (on_pixels) on_pixels(result, image);
    } catch (const Error& error) {
      result.error = error;
    }
    return result;
  };
  bool may_hint = options.tile == 0;
  const auto deliver = [&](PictureResult& result) {
    if (may_hint && !result.error) result.hint = shrinking_hint(result, detector.info());
    may_hint = may_hint && result.hint.empty();
    on_result(result);
  };
  if (workers > 1) {
    map_in_order(jobs.size(), workers, workers * kResultsPerWorker, process, deliver);
    return;
  }
  for (size_t number = 0; number < jobs.size(); ++number) {
    PictureResult result = process(number);
    deliver(result);
  }
}

}  // namespace oncelook
