#include <algorithm>

#include "base/error.h"
#include "data/check.h"
#include "data/formats/label_rules.h"
#include "oncelook/evaluation.h"
#include "oncelook/pipeline.h"

namespace oncelook {

Results predict(const Detector& detector, const Split& split, std::span<const int> classes,
                const DetectOptions& options, const std::function<void(size_t)>& progress) {
  if (classes.size() != detector.info().names.size()) {
    fail(ErrorCode::bad_argument, "The model has {} classes, but {} are matched.",
         detector.info().names.size(), classes.size());
  }
  std::vector<std::filesystem::path> pictures;
  pictures.reserve(split.samples.size());
  for (const Sample& sample : split.samples) pictures.emplace_back(sample.picture);

  Results results;
  const auto collect = [&](const PictureResult& result) {
    const Sample& sample = split.samples[result.index];
    if (result.error) {
      results.failures.push_back(finding_from(Severity::fatal, sample.picture, *result.error));
    } else if (const auto finding = check_picture_size(sample, {result.width, result.height})) {
      results.failures.push_back(*finding);
    } else {
      for (const auto& [box, score, class_id] : result.detections) {
        if (classes[class_id] < 0) continue;
        const Region region{box.x1, box.y1, double{box.x2} - box.x1, double{box.y2} - box.y1};
        results.predictions.push_back(
            {region, score, static_cast<int>(result.index), classes[class_id]});
      }
    }
    if (!result.note.empty() && std::ranges::count(results.notes, result.note) == 0) {
      results.notes.push_back(result.note);
    }
    if (!result.hint.empty()) results.notes.push_back(sample.picture + ": " + result.hint);
    if (progress) progress(result.index + 1);
  };
  // Labels cannot name a page.
  detect_pictures(detector, pictures, options, collect, {}, Pages::first);
  return results;
}

}  // namespace oncelook
