#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/fixtures.h"
#include "data/scoring/review.h"
#include "oncelook/evaluation.h"

namespace oncelook::testing {
namespace {

constexpr int kSceneClasses = 3;

Region place(int index) {
  return {index * 50.0, 0, 40, 40};
}

Split one_picture(std::vector<Label> labels) {
  return {"val", {Sample{.labels = std::move(labels)}}};
}

/// Labels in a row, and ranked detections: on a label, or on nothing where the index is past them.
Evaluation score_ranking(int labels, const std::vector<int>& ranking,
                         Metric metric = Metric::coco) {
  Split split = one_picture({});
  for (int i = 0; i < labels; ++i) split.samples[0].labels.push_back(label_at(place(i)));
  Predictions predictions;
  for (const int index : ranking) {
    predictions.push_back({place(index), 0.9 / static_cast<double>(predictions.size() + 1)});
  }
  return evaluate(split, 1, predictions, metric, 1);
}

TEST(Scoring, GivesTheWorkedValuesOfEachProtocol) {
  const Evaluation half = score_ranking(2, {0});
  EXPECT_DOUBLE_EQ(half.voc07, 6.0 / 11);
  EXPECT_DOUBLE_EQ(half.voc12, 0.5);
  EXPECT_DOUBLE_EQ(half.map, 51.0 / 101);
  const Evaluation mixed = score_ranking(3, {0, 9, 1});
  EXPECT_DOUBLE_EQ(mixed.voc07, 6.0 / 11);
  EXPECT_DOUBLE_EQ(mixed.voc12, 5.0 / 9);
  EXPECT_NEAR(mixed.map50, 56.0 / 101, 1e-12);
  EXPECT_DOUBLE_EQ(score_ranking(3, {0, 9, 1}, Metric::voc12).map, 5.0 / 9);
}

TEST(Scoring, LeavesAbsentClassesOutOfTheMean) {
  const Split split = one_picture({label_at(place(0), 3), label_at(place(1), 70)});
  const Predictions predictions = {
      {place(0), 0.9, 0, 3}, {place(1), 0.8, 0, 70}, {place(2), 0.9, 0, 5}};
  const Evaluation scores = evaluate(split, 80, predictions);
  EXPECT_EQ(scores.map, 1);
  EXPECT_EQ(scores.voc07, 1);
  EXPECT_EQ(scores.classes[5].ap, kNotApplicable);
  EXPECT_EQ(scores.classes[5].detections, 1);
  EXPECT_EQ(scores.coco[3], kNotApplicable) << "nothing is small";
}

TEST(Scoring, OnlyCocoTriesTheNextBestLabel) {
  const Split split = one_picture({label_at({0, 0, 100, 100}), label_at({10, 0, 100, 100})});
  const Evaluation scores =
      evaluate(split, 1, Predictions{{{0, 0, 100, 100}, 0.9}, {{1, 0, 100, 100}, 0.8}});
  EXPECT_EQ(scores.map50, 1);
  EXPECT_EQ(scores.voc12, 0.5);
}

TEST(Scoring, DetectionsOnAnIgnoredLabelCostNothing) {
  const Split split = one_picture({label_at(place(0)), label_at(place(1), 0, true)});
  const Evaluation scores =
      evaluate(split, 1, Predictions{{place(1), 0.9}, {place(1), 0.8}, {place(0), 0.7}});
  EXPECT_EQ(scores.map, 1);
  EXPECT_EQ(scores.voc12, 1);
  EXPECT_EQ(scores.classes[0].labels, 1);
}

TEST(Scoring, OnlyCocoStopsAtAHundredDetections) {
  std::vector<int> all(200);
  std::iota(all.begin(), all.end(), 0);
  const Evaluation scores = score_ranking(200, all);
  EXPECT_DOUBLE_EQ(scores.coco[8], 0.5);
  EXPECT_EQ(scores.voc12, 1);
  EXPECT_EQ(scores.crowded_pictures, 1);
}

TEST(Scoring, TheBestConfidenceLiesMidwayBetweenHitsAndFalseAlarms) {
  const Evaluation scores = score_ranking(2, {0, 1, 9});  // Scores 0.9, 0.45 and 0.3.
  EXPECT_DOUBLE_EQ(scores.best_confidence, 0.375);
  EXPECT_EQ(scores.f1, 1);
  EXPECT_EQ(scores.precision, 1);
  EXPECT_DOUBLE_EQ(scores.f1_curve[100], 0.8);
}

TEST(Scoring, RefusesAPredictionThatFitsNothing) {
  const Split split = one_picture({});
  for (const Prediction& bad :
       Predictions{{{}, 0.5, 1, 0}, {{}, 0.5, 0, 1}, {{}, std::nan(""), 0, 0}}) {
    EXPECT_THROW(evaluate(split, 1, std::span(&bad, 1)), Error);
  }
}

TEST(Review, PairsWithinAClassBeforeAcrossClasses) {
  const Split split =
      one_picture({label_at(place(0), 0), label_at(place(1), 0), label_at(place(2), 0)});
  const Predictions predictions = {
      {place(0), 0.9, 0, 1}, {place(0), 0.6, 0, 0}, {place(1), 0.8, 0, 1}, {place(2), 0.1, 0, 0}};
  const std::vector<Pairing> pairings = review_pictures(split, predictions, 0.5)[0];
  ASSERT_EQ(pairings.size(), 4U);
  EXPECT_EQ(pairings[0].detection, &predictions[1]);
  EXPECT_EQ(pairings[1].detection, &predictions[2]);
  EXPECT_EQ(pairings[2].detection, nullptr);
  EXPECT_EQ(pairings[3].label, nullptr);
}

struct Scene {
  Split split;
  Predictions predictions;
};

/// Boxes on a coarse grid, so that many overlap. No two scores are equal.
Scene any_scene() {
  const auto step = [](int count) { return 20.0 * *rc::gen::inRange(0, count); };
  const auto box = [&] { return Region{step(3), step(3), 20 + step(7), 20 + step(7)}; };
  Scene scene;
  scene.split.samples.resize(*rc::gen::inRange(1, 4));
  for (int i = 0; i < std::ssize(scene.split.samples); ++i) {
    for (int n = *rc::gen::inRange(1, 6); n > 0; --n) {
      scene.split.samples[i].labels.push_back(label_at(box(), *rc::gen::inRange(0, kSceneClasses)));
    }
    for (int n = *rc::gen::inRange(0, 9); n > 0; --n) {
      const double score =
          0.1 + 0.2 * step(4) / 20 + 0.001 * static_cast<double>(scene.predictions.size());
      scene.predictions.push_back({box(), score, i, *rc::gen::inRange(0, kSceneClasses)});
    }
  }
  return scene;
}

Evaluation score_scene(const Scene& scene, int threads = 1) {
  return evaluate(scene.split, kSceneClasses, scene.predictions, Metric::coco, threads);
}

RC_GTEST_PROP(Scoring, NeitherOrderNorThreadsNorTheScaleOfScoresMatter, ()) {
  Scene scene = any_scene();
  const Evaluation before = score_scene(scene);
  std::ranges::reverse(scene.predictions);
  for (Prediction& one : scene.predictions) one.score *= one.score;
  const Evaluation after = score_scene(scene, 2);
  RC_ASSERT(before.coco == after.coco);
  RC_ASSERT(before.voc12 == after.voc12);
}

RC_GTEST_PROP(Scoring, StricterTermsNeverScoreHigher, ()) {
  const Evaluation scores = score_scene(any_scene());
  RC_ASSERT(0 <= scores.coco[2] && scores.coco[2] <= scores.coco[1] && scores.coco[1] <= 1);
  // AR100 is summed in another order than the two before it.
  RC_ASSERT(scores.coco[6] <= scores.coco[7] && scores.coco[7] <= scores.coco[8] + 1e-15);
}

RC_GTEST_PROP(Scoring, TheLabelsThemselvesScoreOneDespiteWeakerNoise, ()) {
  Scene scene = any_scene();
  for (int i = 0; i < std::ssize(scene.split.samples); ++i) {
    for (const Label& label : scene.split.samples[i].labels) {
      scene.predictions.push_back({label.box, 0.99, i, label.class_id});
    }
  }
  const Evaluation scores = score_scene(scene);
  RC_ASSERT(scores.map == 1.0);
  RC_ASSERT(scores.f1 == 1.0);
}

}  // namespace
}  // namespace oncelook::testing
