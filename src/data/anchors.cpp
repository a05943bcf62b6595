#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "base/error.h"
#include "oncelook/dataset.h"

namespace oncelook {
namespace {

constexpr int kMaxAnchors = 256;
constexpr int kClusterRestarts = 8;
constexpr int kClusterRounds = 100;
// More boxes than these no longer move the anchors.
constexpr size_t kMaxClusteredShapes = 50'000;

double area_of(const BoxShape& shape) {
  return shape.width * shape.height;
}

/// Of two shapes with one centre.
double shape_iou(const BoxShape& a, const BoxShape& b) {
  const double common = std::min(a.width, b.width) * std::min(a.height, b.height);
  return common / (area_of(a) + area_of(b) - common);
}

struct NearestAnchor {
  size_t index = 0;
  double iou = 0;
};

NearestAnchor nearest_anchor(const BoxShape& shape, std::span<const BoxShape> anchors) {
  NearestAnchor best;
  for (size_t i = 0; i < anchors.size(); ++i) {
    const double iou = shape_iou(shape, anchors[i]);
    if (iou > best.iou) best = {i, iou};
  }
  return best;
}

/// k-means++: each centre is drawn by its squared distance from those before it.
std::vector<BoxShape> seed_centres(std::span<const BoxShape> shapes, int count,
                                   std::mt19937_64& random) {
  std::vector<BoxShape> centres;
  std::vector<double> weights(shapes.size(), 1);
  while (std::ssize(centres) < count) {
    std::discrete_distribution<size_t> draw(weights.begin(), weights.end());
    centres.push_back(shapes[draw(random)]);
    for (size_t i = 0; i < shapes.size(); ++i) {
      const double distance = 1 - shape_iou(shapes[i], centres.back());
      weights[i] = std::min(weights[i], distance * distance + 1e-30);
    }
  }
  return centres;
}

/// Moves each centre to the mean of its shapes. Returns the mean IoU before the move.
double move_centres(std::span<const BoxShape> shapes, std::vector<BoxShape>& centres) {
  std::vector<BoxShape> sums(centres.size());
  std::vector<int> members(centres.size());
  double iou_sum = 0;
  for (const BoxShape& shape : shapes) {
    const NearestAnchor nearest = nearest_anchor(shape, centres);
    sums[nearest.index].width += shape.width;
    sums[nearest.index].height += shape.height;
    ++members[nearest.index];
    iou_sum += nearest.iou;
  }
  for (size_t i = 0; i < centres.size(); ++i) {
    if (members[i] > 0) centres[i] = {sums[i].width / members[i], sums[i].height / members[i]};
  }
  return iou_sum / static_cast<double>(shapes.size());
}

}  // namespace

std::vector<BoxShape> box_shapes(const Split& split, int width, int height, ResizeMode resize) {
  std::vector<BoxShape> shapes;
  for (const Sample& sample : split.samples) {
    if (sample.width == 0 || sample.height == 0) continue;
    double scale_x = static_cast<double>(width) / sample.width;
    double scale_y = static_cast<double>(height) / sample.height;
    if (resize == ResizeMode::letterbox) scale_x = scale_y = std::min(scale_x, scale_y);
    for (const Label& label : sample.labels) {
      if (label.trainable())
        shapes.push_back({label.box.width * scale_x, label.box.height * scale_y});
    }
  }
  return shapes;
}

std::vector<BoxShape> cluster_anchors(std::span<const BoxShape> shapes, int count, uint64_t seed) {
  if (count < 1 || count > kMaxAnchors) {
    fail(ErrorCode::bad_argument, "From 1 to {} anchors can be made, not {}.", kMaxAnchors, count);
  }
  std::mt19937_64 random(seed);
  std::vector<BoxShape> chosen;
  std::sample(shapes.begin(), shapes.end(), std::back_inserter(chosen), kMaxClusteredShapes,
              random);
  std::set<std::pair<double, double>> different;
  for (const auto [width, height] : chosen) different.emplace(width, height);
  if (different.size() < static_cast<size_t>(count)) {
    fail(ErrorCode::bad_data,
         "{} anchors need as many boxes of different sizes, but there are {}. Ask for fewer.",
         count, different.size());
  }

  // The mean does not minimise this distance, so the best round need not be the last.
  std::vector<BoxShape> best;
  double best_iou = -1;
  for (int restart = 0; restart < kClusterRestarts; ++restart) {
    std::vector<BoxShape> centres = seed_centres(chosen, count, random);
    std::vector<BoxShape> before;
    for (int round = 0; round < kClusterRounds && centres != before; ++round) {
      before = centres;
      const double iou = move_centres(chosen, centres);
      if (iou > best_iou) {
        best_iou = iou;
        best = before;
      }
    }
  }
  std::ranges::sort(best, {}, area_of);
  return best;
}

AnchorFit measure_anchors(std::span<const BoxShape> shapes, std::span<const BoxShape> anchors) {
  if (shapes.empty()) return {};
  AnchorFit sum;
  for (const BoxShape& shape : shapes) {
    const double iou = nearest_anchor(shape, anchors).iou;
    sum.mean_iou += iou;
    if (iou >= 0.5) ++sum.covered;
  }
  const auto count = static_cast<double>(shapes.size());
  return {sum.mean_iou / count, sum.covered / count};
}

}  // namespace oncelook
