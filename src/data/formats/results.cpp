#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/error.h"
#include "base/thread_pool.h"
#include "data/formats/coco_fields.h"
#include "data/formats/label_rules.h"
#include "data/limits.h"
#include "oncelook/evaluation.h"

namespace oncelook {
namespace {

constexpr size_t kResultsPerTask = 1024;
constexpr std::string_view kShortestResult =
    R"({"image_id":1,"category_id":1,"bbox":[0,0,1,1],"score":1})";

/// Turns the ids of a results file into a split's samples and classes.
class ResultIds {
 public:
  ResultIds(const Dataset& dataset, const Split& split) : dataset_(dataset), split_(split) {
    for (int i = 0; i < std::ssize(split.samples); ++i) samples_.emplace(split.samples[i].id, i);
    for (int i = 0; i < std::ssize(dataset.category_ids); ++i)
      classes_.emplace(dataset.category_ids[i], i);
  }

  int sample(const PictureId& id) const {
    if (const auto found = samples_.find(id); found != samples_.end()) return found->second;
    std::call_once(named_, [this] { index_other_names(); });
    const auto found = by_other_name_.find(id);
    if (found != by_other_name_.end() && found->second >= 0) return found->second;
    fail(ErrorCode::bad_data,
         "image_id {} is not a picture of the {} split, whose first is {}. Are these results for "
         "another set or --split?",
         excerpt(id_text(id)), split_.name,
         split_.samples.empty() ? "missing" : id_text(split_.samples[0].id));
  }

  /// -1 for a category that a COCO file does not list, which its protocol leaves out.
  int class_id(int64_t category) const {
    if (const auto found = classes_.find(category); found != classes_.end()) return found->second;
    if (dataset_.format == LabelFormat::coco) return -1;
    if (!dataset_.class_count_known && category > 0) return -1;
    fail(ErrorCode::bad_data,
         "category_id {} is not a class of the data set. Its {} classes are numbered from 1 in "
         "results, or by COCO's ids if they are COCO's.",
         category, dataset_.names.size());
  }

 private:
  /// A picture also answers to its file name, its stem, and its number in quotes.
  void index_other_names() const {
    for (int i = 0; i < std::ssize(split_.samples); ++i) {
      const std::filesystem::path picture = split_.samples[i].picture;
      for (const std::string& name :
           {picture.stem().string(), picture.filename().string(), id_text(split_.samples[i].id)}) {
        const auto entry = by_other_name_.emplace(name, i).first;
        if (entry->second != i) entry->second = -1;
      }
    }
  }

  const Dataset& dataset_;
  const Split& split_;
  std::unordered_map<PictureId, int> samples_;
  std::unordered_map<int64_t, int> classes_;
  mutable std::once_flag named_;
  /// -1 where two pictures share the name.
  mutable std::unordered_map<PictureId, int> by_other_name_;
};

}  // namespace

Results read_results(const std::filesystem::path& path, const Dataset& dataset, const Split& split,
                     int threads) {
  const JsonFile file(path);
  if (!file.is_array()) {
    fail(ErrorCode::bad_data,
         "{}: COCO results are one array of objects with image_id, category_id, bbox and score, "
         "but this starts with {{. `oncelook eval --save-results` writes such a file.",
         path.string());
  }
  const ResultIds ids(dataset, split);
  ThreadPool pool(threads);
  std::vector<simdjson::dom::parser> parsers(pool.threads());
  Predictions predictions;
  // Pages that are never written cost nothing, whereas growing would copy.
  predictions.reserve(std::min(file.size() / kShortestResult.size(), kMaxPredictions));

  file.visit_arrays([&](std::string_view, std::span<const JsonEntry> entries) {
    const size_t before = predictions.size();
    predictions.resize(before + entries.size());
    std::vector<std::string> errors((entries.size() + kResultsPerTask - 1) / kResultsPerTask);
    pool.run(static_cast<int>(errors.size()), [&](int task, int thread) {
      const size_t end = std::min(entries.size(), (task + 1) * kResultsPerTask);
      for (size_t i = task * kResultsPerTask; i < end && errors[task].empty(); ++i) {
        try {
          const CocoFields fields(parsers[thread], file, entries[i]);
          predictions[before + i] = {fields.box(), fields.number("score"),
                                     ids.sample(fields.id("image_id")),
                                     ids.class_id(fields.whole_number("category_id"))};
        } catch (const Error& error) {
          errors[task] = fmt::format("{}:{}: result {}: {}", path.string(), entries[i].line,
                                     before + i + 1, error.what());
        }
      }
    });
    for (const std::string& error : errors) {
      if (!error.empty()) throw Error(ErrorCode::bad_data, error);
    }
  });

  const size_t unknown =
      std::erase_if(predictions, [](const Prediction& one) { return one.class_id < 0; });
  Results results{std::move(predictions)};
  if (unknown > 0) {
    results.notes.push_back(fmt::format(
        "{}: {} results have a category_id that the data set lacks, and are left out. If they are "
        "class numbers rather than ids, the figures are wrong.",
        path.string(), unknown));
  }
  return results;
}

std::string results_json(std::span<const Prediction> predictions, const Dataset& dataset,
                         const Split& split) {
  std::string text = "[";
  for (const Prediction& one : predictions) {
    fmt::format_to(std::back_inserter(text),
                   R"({}{{"image_id":{},"category_id":{},"bbox":[{},{},{},{}],"score":{}}})",
                   text.size() == 1 ? "\n" : ",\n", id_text(split.samples.at(one.sample).id),
                   dataset.category_ids.at(one.class_id), one.box.left, one.box.top, one.box.width,
                   one.box.height, one.score);
  }
  text += "\n]\n";
  return text;
}

}  // namespace oncelook
