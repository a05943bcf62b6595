#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "oncelook/dataset.h"
#include "oncelook/detector.h"

namespace oncelook {

/// A detection in a data set's terms.
struct Prediction {
  Region box;
  double score = 0;
  /// Indices into a split's samples and the data set's names.
  int sample = 0;
  int class_id = 0;
};

using Predictions = std::vector<Prediction>;

struct Results {
  Predictions predictions;
  /// Sentences for the user on what was assumed or left out.
  std::vector<std::string> notes;
  /// Pictures that are unreadable, or not the size that their labels say. They have no predictions.
  std::vector<Finding> failures;
};

/// Runs a model over a split, a picture to a thread. `classes` comes from match_classes().
/// `progress` is called on the calling thread with the number of pictures done.
Results predict(const Detector& detector, const Split& split, std::span<const int> classes,
                const DetectOptions& options, const std::function<void(size_t)>& progress = {});

/// Reads COCO results JSON. Throws Error.
Results read_results(const std::filesystem::path& path, const Dataset& dataset, const Split& split,
                     int threads = 0);

/// COCO results JSON that reads back to the same numbers.
std::string results_json(std::span<const Prediction> predictions, const Dataset& dataset,
                         const Split& split);

enum class Metric { coco, voc07, voc12 };

/// Stands for a figure that has no labels to be measured on.
inline constexpr double kNotApplicable = -1;

/// Three decimals, or "n/a".
std::string figure_text(double figure);

struct ClassScore {
  /// Not counting ignored ones.
  int64_t labels = 0;
  int64_t detections = 0;
  /// By the chosen metric, and by its matching at IoU 0.5.
  double ap = kNotApplicable;
  double ap50 = kNotApplicable;
  /// At IoU 0.5 and the evaluation's `best_confidence`.
  double precision = kNotApplicable;
  double recall = kNotApplicable;
  /// The precision at IoU 0.5 and recall 0, 0.01, ..., 1. Empty without labels.
  std::vector<double> curve;
};

struct Evaluation {
  Metric metric = Metric::coco;
  /// The means of the classes' `ap` and `ap50`. Classes without labels are in no mean.
  double map = kNotApplicable;
  double map50 = kNotApplicable;
  /// In the order of kCocoFigures.
  std::array<double, 12> coco{};
  double voc07 = kNotApplicable;
  double voc12 = kNotApplicable;
  /// The score threshold, in steps of 0.001, with the best mean F1; and the means there.
  double best_confidence = 0;
  double f1 = kNotApplicable;
  double precision = kNotApplicable;
  double recall = kNotApplicable;
  /// The mean F1 of the detections that score above 0, 0.001, ..., 0.999.
  std::vector<double> f1_curve;
  std::vector<ClassScore> classes;
  /// Pictures with over 100 labels of one class, which COCO's protocol can never all count.
  int64_t crowded_pictures = 0;
};

inline constexpr std::array<const char*, 12> kCocoFigures = {
    "AP",  "AP50", "AP75",  "AP small", "AP medium", "AP large",
    "AR1", "AR10", "AR100", "AR small", "AR medium", "AR large"};

/// Scores by all three protocols; `metric` chooses the one behind `map` and the classes' figures.
/// Throws Error if a prediction names no sample or class, or its score is not a number.
Evaluation evaluate(const Split& split, int class_count, std::span<const Prediction> predictions,
                    Metric metric = Metric::coco, int threads = 0);

/// One self-contained HTML page: the figures, precision-recall curves, a confusion matrix, and
/// the worst pictures with their misses and false alarms.
std::string evaluation_report(const std::string& title, const Dataset& dataset, const Split& split,
                              std::span<const Prediction> predictions,
                              const Evaluation& evaluation);

}  // namespace oncelook
