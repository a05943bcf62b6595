#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "base/error.h"
#include "data/limits.h"
#include "data/scoring/buckets.h"
#include "data/scoring/matching.h"
#include "data/scoring/precision_curve.h"
#include "oncelook/evaluation.h"

namespace oncelook {
namespace {

constexpr int kConfidenceSteps = 1000;
constexpr int kCocoRecallSteps = 100;
constexpr int kVoc07RecallSteps = 10;

/// The positions in Evaluation::coco.
enum CocoFigure { kAp, kAp50, kAp75, kApSmall, kAr1 = 6, kAr10, kAr100, kArSmall };

/// The detections that score above one threshold.
struct Tally {
  uint32_t right = 0;
  uint32_t wrong = 0;

  double precision() const { return right == 0 ? 0 : right / (static_cast<double>(right) + wrong); }
  double f1(int64_t labels) const {
    return 2.0 * right / static_cast<double>(labels + right + wrong);
  }
};

struct ClassFigures {
  std::array<int64_t, kRanges> labels{};
  std::array<double, 12> coco{};
  double voc07 = kNotApplicable;
  double voc12 = kNotApplicable;
  std::vector<double> curve;
  std::vector<Tally> above;
};

std::vector<Tally> tally_by_confidence(std::span<const Outcome> ranked, int trial) {
  std::vector<Tally> above(kConfidenceSteps);
  Tally sum;
  auto next = ranked.begin();
  for (int step = kConfidenceSteps - 1; step >= 0; --step) {
    for (; next != ranked.end() && next->score > step / double{kConfidenceSteps}; ++next) {
      sum.right += (next->right >> trial) & 1;
      sum.wrong += (next->wrong >> trial) & 1;
    }
    above[step] = sum;
  }
  return above;
}

std::array<std::vector<double>, kTrials> precision_at_hits(std::span<const Outcome> ranked) {
  std::array<std::vector<double>, kTrials> precision;
  std::array<uint32_t, kTrials> wrong{};
  for (const Outcome& outcome : ranked) {
    for (uint64_t bits = outcome.wrong; bits != 0; bits &= bits - 1)
      ++wrong[std::countr_zero(bits)];
    for (uint64_t bits = outcome.right; bits != 0; bits &= bits - 1) {
      const int trial = std::countr_zero(bits);
      const auto hits = static_cast<double>(precision[trial].size() + 1);
      precision[trial].push_back(hits / (hits + wrong[trial]));
    }
  }
  return precision;
}

/// The recall of each picture's first `cap` detections, as a mean over the overlaps.
double capped_recall(std::span<const Outcome> outcomes, unsigned cap, int64_t labels) {
  int64_t hits = 0;
  for (const Outcome& outcome : outcomes) {
    const uint64_t bits = outcome.right & ((1U << kOverlaps) - 1);
    if (bits != 0 && outcome.rank < cap) hits += std::popcount(bits);
  }
  return static_cast<double>(hits) / static_cast<double>(labels * kOverlaps);
}

void score_class(std::span<const Outcome> ranked, Metric metric, ClassFigures& figures) {
  std::array<std::vector<double>, kTrials> precision = precision_at_hits(ranked);
  for (int range = 0; range < kRanges; ++range) {
    if (figures.labels[range] == 0) continue;
    double ap_sum = 0;
    double recall_sum = 0;
    for (int step = 0; step < kOverlaps; ++step) {
      const int trial = range * kOverlaps + step;
      const PrecisionCurve curve(std::move(precision[trial]), figures.labels[range]);
      const double ap = curve.sampled_mean(kCocoRecallSteps);
      ap_sum += ap;
      recall_sum += curve.final_recall();
      if (trial == 0) figures.curve = curve.sample(kCocoRecallSteps);
      if (trial == 0) figures.coco[kAp50] = ap;
      if (trial == 5) figures.coco[kAp75] = ap;
    }
    figures.coco[range == 0 ? kAp : kApSmall + range - 1] = ap_sum / kOverlaps;
    figures.coco[kAr100 + range] = recall_sum / kOverlaps;
  }
  figures.coco[kAr1] = capped_recall(ranked, 1, figures.labels[0]);
  figures.coco[kAr10] = capped_recall(ranked, 10, figures.labels[0]);

  const PrecisionCurve voc(std::move(precision[kVocTrial]), figures.labels[0]);
  figures.voc07 = voc.sampled_mean(kVoc07RecallSteps);
  figures.voc12 = voc.area();
  if (metric != Metric::coco) figures.curve = voc.sample(kCocoRecallSteps);
  figures.above = tally_by_confidence(ranked, metric == Metric::coco ? 0 : kVocTrial);
}

template <typename Classes, typename Figure>
double mean_over(const Classes& classes, const Figure& figure) {
  double sum = 0;
  int count = 0;
  for (const auto& one : classes) {
    const double value = std::invoke(figure, one);
    if (value == kNotApplicable) continue;
    sum += value;
    ++count;
  }
  return count == 0 ? kNotApplicable : sum / count;
}

/// The middle of the first stretch of thresholds that reach the best F1: the safest to deploy.
int best_step(std::span<const double> f1) {
  const auto first = std::ranges::max_element(f1);
  const auto end = std::find_if(first, f1.end(), [&](double value) { return value < *first; });
  return static_cast<int>((first - f1.begin()) + (end - first) / 2);
}

void summarise(std::vector<ClassFigures>& figures, Evaluation& result) {
  for (size_t i = 0; i < result.coco.size(); ++i) {
    result.coco[i] = mean_over(figures, [&](const ClassFigures& one) { return one.coco[i]; });
  }
  result.voc07 = mean_over(figures, &ClassFigures::voc07);
  result.voc12 = mean_over(figures, &ClassFigures::voc12);
  for (int step = 0; step < kConfidenceSteps; ++step) {
    result.f1_curve.push_back(mean_over(figures, [&](const ClassFigures& one) {
      return one.above.empty() ? kNotApplicable : one.above[step].f1(one.labels[0]);
    }));
  }
  const int best = best_step(result.f1_curve);
  result.best_confidence = best / double{kConfidenceSteps};
  result.f1 = result.f1_curve[best];

  for (size_t i = 0; i < figures.size(); ++i) {
    ClassFigures& one = figures[i];
    ClassScore& score = result.classes[i];
    score.labels = one.labels[0];
    if (score.labels == 0) continue;
    const double voc = result.metric == Metric::voc07 ? one.voc07 : one.voc12;
    score.ap = result.metric == Metric::coco ? one.coco[kAp] : voc;
    score.ap50 = result.metric == Metric::coco ? one.coco[kAp50] : voc;
    score.precision = one.above[best].precision();
    score.recall = one.above[best].right / static_cast<double>(score.labels);
    score.curve = std::move(one.curve);
  }
  result.map = mean_over(result.classes, &ClassScore::ap);
  result.map50 = mean_over(result.classes, &ClassScore::ap50);
  result.precision = mean_over(result.classes, &ClassScore::precision);
  result.recall = mean_over(result.classes, &ClassScore::recall);
}

std::vector<ClassFigures> count_labels(const Split& split, int class_count) {
  std::vector<ClassFigures> figures(class_count);
  for (ClassFigures& one : figures) one.coco.fill(kNotApplicable);
  for (const Sample& sample : split.samples) {
    for (const Label& label : sample.labels) {
      if (label.class_id < 0 || label.class_id >= class_count) {
        fail(ErrorCode::bad_argument, "{}: a label has class {}, but there are {} classes.",
             sample.picture, label.class_id, class_count);
      }
      for (int range = 0; range < kRanges; ++range) {
        if (!label.ignored && in_range(label.area, range)) ++figures[label.class_id].labels[range];
      }
    }
  }
  return figures;
}

bool exceeds_coco_cap(const Sample& sample) {
  if (sample.labels.size() <= kCocoDetections) return false;
  std::map<int, int> counts;
  return std::ranges::any_of(sample.labels, [&](const Label& label) {
    return !label.ignored && ++counts[label.class_id] > kCocoDetections;
  });
}

void validate(const Split& split, int class_count, std::span<const Prediction> predictions) {
  if (class_count < 0 || class_count > kMaxDatasetClasses || predictions.size() > kMaxPredictions) {
    fail(ErrorCode::too_large, "The limits are {} classes and {} detections; there are {} and {}.",
         kMaxDatasetClasses, kMaxPredictions, class_count, predictions.size());
  }
  for (const Prediction& one : predictions) {
    if (one.sample < 0 || one.sample >= std::ssize(split.samples) || one.class_id < 0 ||
        one.class_id >= class_count || std::isnan(one.score)) {
      fail(ErrorCode::bad_argument,
           "A prediction needs a sample below {}, a class below {} and a score, but one has "
           "sample {}, class {} and score {}.",
           split.samples.size(), class_count, one.sample, one.class_id, one.score);
    }
  }
}

}  // namespace

Evaluation evaluate(const Split& split, int class_count, std::span<const Prediction> predictions,
                    Metric metric, int threads) {
  validate(split, class_count, predictions);
  std::vector<ClassFigures> figures = count_labels(split, class_count);
  ThreadPool pool(threads);
  const std::vector<Outcome> outcomes = match_predictions(split, predictions, pool);
  Buckets by_class(outcomes.size(), class_count, [&](size_t i) { return outcomes[i].class_id; });

  Evaluation result{.metric = metric, .classes = std::vector<ClassScore>(class_count)};
  pool.run(class_count, [&](int class_id, int) {
    result.classes[class_id].detections = std::ssize(by_class[class_id]);
    if (figures[class_id].labels[0] == 0) return;
    std::vector<Outcome> ranked;
    ranked.reserve(by_class[class_id].size());
    for (const uint32_t i : by_class[class_id]) ranked.push_back(outcomes[i]);
    // Stable, because equal scores rank by picture id.
    std::ranges::stable_sort(ranked, std::greater(), &Outcome::score);
    score_class(ranked, metric, figures[class_id]);
  });
  summarise(figures, result);
  result.crowded_pictures = std::ranges::count_if(split.samples, exceeds_coco_cap);
  return result;
}

}  // namespace oncelook
