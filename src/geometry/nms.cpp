#include "geometry/nms.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "geometry/overlap.h"

namespace oncelook {
namespace {

// Hands out boxes best first. It sorts a batch at a time, because the cap is usually reached long
// before the last of a low threshold's candidates.
class Ranking {
 public:
  explicit Ranking(const Detections& boxes) {
    entries_.reserve(boxes.size());
    for (const Detection& box : boxes) {
      entries_.push_back({box.confidence, static_cast<int>(entries_.size())});
    }
  }

  int index_at(size_t rank) {
    if (rank == sorted_) sort_next_batch();
    return entries_[rank].index;
  }

 private:
  struct Entry {
    float score;
    int index;

    bool operator<(const Entry& other) const {
      return score > other.score || (score == other.score && index < other.index);
    }
  };

  void sort_next_batch() {
    constexpr size_t kFirstBatch = 1024;
    const auto first = entries_.begin() + static_cast<std::ptrdiff_t>(sorted_);
    sorted_ = std::min(entries_.size(), std::max(kFirstBatch, 3 * sorted_));
    const auto last = entries_.begin() + static_cast<std::ptrdiff_t>(sorted_);
    std::nth_element(first, last, entries_.end());
    std::sort(first, last);
  }

  std::vector<Entry> entries_;
  size_t sorted_ = 0;
};

bool overlaps_too_much(const Box& a, const Box& b, const NmsRequest& request) {
  const NmsRule& rule = request.rule;
  // DIoU never exceeds IoU, so most pairs are settled without the power.
  if (!(iou(a, b) > rule.threshold)) return false;
  if (rule.measure == NmsRule::Measure::iou) return true;
  const auto width = static_cast<float>(request.width);
  const auto height = static_cast<float>(request.height);
  const auto fractions = [&](const Box& box) {
    return Box{box.x1 / width, box.y1 / height, box.x2 / width, box.y2 / height};
  };
  return diou(fractions(a), fractions(b), rule.beta) > rule.threshold;
}

}  // namespace

void suppress(Detections& boxes, const NmsRequest& request) {
  Ranking ranking(boxes);
  Detections kept;
  std::vector<std::vector<Box>> kept_by_class;
  for (size_t rank = 0; rank < boxes.size() && std::ssize(kept) < request.max_detections; ++rank) {
    const Detection& candidate = boxes[ranking.index_at(rank)];
    if (request.rule.measure != NmsRule::Measure::none) {
      const size_t group = request.across_classes ? 0 : candidate.class_id;
      if (group >= kept_by_class.size()) kept_by_class.resize(group + 1);
      std::vector<Box>& rivals = kept_by_class[group];
      const auto beats = [&](const Box& rival) {
        return overlaps_too_much(rival, candidate.box, request);
      };
      if (std::ranges::any_of(rivals, beats)) continue;
      rivals.push_back(candidate.box);
    }
    kept.push_back(candidate);
  }
  boxes.assign(kept.begin(), kept.end());
}

std::string describe(const NmsRule& rule) {
  const char* labels = rule.multi_label ? "every class of a box" : "the best class of a box";
  if (rule.measure == NmsRule::Measure::none) return fmt::format("none needed, {}", labels);
  const std::string measure =
      rule.measure == NmsRule::Measure::iou ? "IoU" : fmt::format("DIoU (beta {})", rule.beta);
  return fmt::format("{} above {}, per class, {}", measure, rule.threshold, labels);
}

}  // namespace oncelook
