// A decode is recognised by what it computes, not by how it is spelt. Tracing a few rows suggests a
// head and its parameters, and the head is taken only if it then gives the rows' own numbers.
#include <cmath>
#include <numeric>
#include <set>

#include "formats/onnx/owned_heads.h"
#include "formats/onnx/table.h"
#include "heads/decoupled.h"
#include "heads/region.h"
#include "heads/yolo.h"

namespace oncelook::onnx {
namespace {

constexpr int kMaxLevels = 8;
constexpr int kMaxLevelAnchors = 32;
constexpr int kMaxBins = 128;
constexpr size_t kMaxCandidateTables = 64;

// Rows of a box and then scores, from one value or from two side by side.
struct Table {
  std::vector<std::pair<ValueId, Matrix>> parts;

  int64_t rows() const { return parts[0].second.rows; }
  int64_t fields() const {
    return parts[0].second.fields + (parts.size() > 1 ? parts[1].second.fields : 0);
  }
  Element at(int64_t row, int64_t field) const {
    const int64_t split = parts[0].second.fields;
    const auto& [value, matrix] = parts[field < split ? 0 : 1];
    return {value, matrix.index(row, field < split ? field : field - split)};
  }
};

struct Hypothesis {
  std::shared_ptr<const Head> head;
  std::vector<RawOutput> outputs;
  int classes = 0;
  Family family = Family::ultralytics;
  // Whether field 4 multiplies the class fields.
  bool objectness = false;
  // Distances are never negative, and a quantised file may rely on that.
  ValueId positive_map = kAbsent;
  // YOLOX's usual export leaves the boxes as the convolution gives them.
  bool raw_boxes = false;

  int first_class_field() const { return objectness ? 5 : 4; }
};

// The rows of a table that come from one grid of cells.
class LevelReader {
 public:
  LevelReader(Probe& probe, const Table& table, int64_t first_row, int first_output)
      : probe_(probe),
        graph_(probe.graph()),
        table_(table),
        first_row_(first_row),
        first_output_(first_output) {}

  int64_t rows() const { return anchors_ * cells_; }

  // Moves the format that fits to the front.
  std::optional<Hypothesis> recognise(std::vector<BoxFormat>& formats) {
    if (!measure()) return std::nullopt;
    for (BoxFormat& format : formats) {
      format_ = format;
      for (const Hypothesis& guess : hypotheses()) {
        if (!holds(guess)) continue;
        std::swap(format, formats[0]);
        return guess;
      }
    }
    return std::nullopt;
  }

 private:
  int64_t row(int64_t anchor, int64_t cell) const {
    return first_row_ + (anchors_first_ ? anchor * cells_ + cell : cell * anchors_ + anchor);
  }
  int64_t channels(ValueId map) const { return graph_.shape(map)[1]; }
  int64_t channel(Element raw) const { return raw.index / cells_; }
  std::vector<Element> reads(int64_t field) { return probe_.reads(table_.at(first_row_, field)); }
  Box box_at(int64_t at) {
    return format_.read([&](int field) { return probe_.at(table_.at(at, field)); });
  }

  // Whether a field is the sigmoid of one raw element.
  bool is_score(int64_t field) {
    const std::vector<Element> raw = reads(field);
    return raw.size() == 1 && std::fabs(probe_.at(table_.at(first_row_, field)) -
                                        sigmoid(seeded_value(raw[0]))) < 1e-4F;
  }

  bool measure() {
    const std::vector<Element> first = reads(0);
    if (first.empty()) return false;
    box_ = first[0];
    const Shape& grid = graph_.shape(box_.value);
    const Shape& input = graph_.shape(graph_.inputs()[0]);
    if (grid.size() != 4 || input[2] % grid[2] != 0 || input[3] % grid[3] != 0) return false;
    columns_ = grid[3];
    cells_ = grid[2] * grid[3];
    request_ = {-1, true, static_cast<int>(input[3] / grid[3]),
                static_cast<int>(input[2] / grid[2])};
    const auto box_source = [this](int64_t at) {
      const std::vector<Element> raw =
          at < table_.rows() ? probe_.reads(table_.at(at, 0)) : std::vector<Element>{};
      return raw.empty() ? Element{} : raw[0];
    };
    for (anchors_ = 1; box_source(first_row_ + rows()).value == box_.value; ++anchors_) {
      if (anchors_ == kMaxLevelAnchors) return false;
    }
    anchors_first_ = box_source(first_row_ + 1).index % cells_ != 0;
    return first_row_ + rows() <= table_.rows();
  }

  std::vector<Hypothesis> hypotheses() {
    const std::vector<Element> fifth = reads(4);
    const std::vector<Element> sixth = table_.fields() > 5 ? reads(5) : std::vector<Element>{};
    const auto on_grid = [this](const std::vector<Element>& raw) {
      return std::ranges::all_of(raw, [this](Element element) {
        const Shape& shape = graph_.shape(element.value);
        return shape.size() == 4 && shape[3] == columns_ && shape[2] * shape[3] == cells_;
      });
    };
    std::vector<Hypothesis> guesses;
    if (!on_grid(fifth) || !on_grid(sixth)) return guesses;
    if (anchors_ == 1) {
      // YOLOv6 fills the objectness field with ones.
      if ((fifth.empty() ? sixth : fifth).size() == 1) {
        guess_distances(fifth.empty() ? sixth[0] : fifth[0], fifth.empty(), guesses);
      }
      if (fifth.size() == 1 && sixth.size() == 1) guess_yolox(fifth[0], sixth[0], true, guesses);
      if (fifth.size() == 2) {
        guess_yolox(fifth[0], fifth[1], false, guesses);
        guess_yolox(fifth[1], fifth[0], false, guesses);
      }
    }
    if (!fifth.empty() && fifth[0].value == box_.value && channels(box_.value) % anchors_ == 0) {
      guess_anchored(fifth.size() == 1, guesses);
    }
    return guesses;
  }

  RawOutput classes_from(Element first, int64_t first_field) const {
    return RawOutput::run(
        first.value, channel(first),
        std::min(table_.fields() - first_field, channels(first.value) - channel(first)));
  }

  void guess_distances(Element first_class, bool objectness, std::vector<Hypothesis>& guesses) {
    const std::vector<Element> sides = reads(0);
    const auto bins =
        static_cast<int>(sides.size()) / (format_.order == BoxFormat::Order::xywh ? 2 : 1);
    const int64_t first = channel(box_) - (format_.order == BoxFormat::Order::yxyx ? bins : 0);
    if (bins < 1 || bins > kMaxBins || first < 0 || first + 4 * bins > channels(box_.value)) return;
    const RawOutput scores = classes_from(first_class, objectness ? 5 : 4);
    const auto head = std::make_shared<DistanceHead>();
    head->box_output = first_output_;
    head->class_output = first_output_ + 1;
    head->classes = static_cast<int>(scores.channels.size());
    // They are 0, 1, 2 and so on, unless quantisation has moved them.
    for (int bin = 0; bins > 1 && bin < bins; ++bin) {
      probe_.feed(
          [&](Element raw) { return (channel(raw) - first) % bins == bin ? 0.0F : -200.0F; });
      head->bins.push_back(box_at(first_row_).width() / static_cast<float>(2 * request_.width));
    }
    guesses.push_back({head,
                       {RawOutput::run(box_.value, first, 4 * bins), scores},
                       head->classes,
                       objectness ? Family::yolov5 : Family::ultralytics,
                       objectness,
                       bins == 1 && box_.value != first_class.value ? box_.value : kAbsent});
  }

  void guess_yolox(Element objectness, Element first_class, bool has_field,
                   std::vector<Hypothesis>& guesses) {
    if (channel(box_) + 4 > channels(box_.value)) return;
    const RawOutput scores = classes_from(first_class, has_field ? 5 : 4);
    const auto head = std::make_shared<YoloxHead>();
    head->box_output = first_output_;
    head->objectness_output = first_output_ + 1;
    head->class_output = first_output_ + 2;
    head->classes = static_cast<int>(scores.channels.size());
    Hypothesis guess{head,
                     {RawOutput::run(box_.value, channel(box_), 4),
                      RawOutput::run(objectness.value, channel(objectness), 1), scores},
                     head->classes,
                     Family::yolox,
                     has_field};
    guesses.push_back(guess);
    // Nothing proves what raw boxes mean, so the three convolutions must be YOLOX's exactly.
    guess.raw_boxes = has_field && channels(box_.value) == 4 && channels(objectness.value) == 1;
    if (guess.raw_boxes) guesses.push_back(guess);
  }

  // With zeros for input, every anchored decode gives the anchor itself.
  std::vector<Anchor> fit_anchors() {
    probe_.feed([](Element) { return 0.0F; });
    std::vector<Anchor> anchors;
    for (int64_t anchor = 0; anchor < anchors_; ++anchor) {
      const Box box = box_at(row(anchor, 0));
      anchors.push_back({box.width(), box.height()});
    }
    return anchors;
  }

  float fit_scale_x_y() {
    const auto left_edge = [this](float logit) {
      probe_.feed([&](Element raw) { return channel(raw) == 0 ? logit : 0; });
      return box_at(first_row_).x1 / static_cast<float>(request_.width);
    };
    return std::round((left_edge(30) - left_edge(-30)) * 1e4F) / 1e4F;
  }

  void guess_anchored(bool objectness, std::vector<Hypothesis>& guesses) {
    const int64_t record = channels(box_.value) / anchors_;
    int64_t end = table_.fields();
    // YOLOv5's mask coefficients follow the classes, with no sigmoid.
    while (objectness && end > 6 && reads(end - 1).size() == 1 && !is_score(end - 1)) --end;
    const auto classes = static_cast<int>(end - (objectness ? 5 : 4));
    const bool gaussian = record == classes + 9 && end == table_.fields();
    if (classes < 1 || (!gaussian && record != classes + 5 + table_.fields() - end)) return;
    RawOutput output{box_.value, {}};
    for (int64_t index = 0; index < channels(box_.value); ++index) {
      if (gaussian || index % record < classes + 5) output.channels.push_back(index);
    }
    YoloHead yolo;
    yolo.output = first_output_;
    yolo.classes = classes;
    yolo.anchors = fit_anchors();
    yolo.scale_x_y = fit_scale_x_y();
    yolo.gaussian = gaussian;
    for (const Family family : {Family::yolov5, Family::darknet}) {
      yolo.new_coords = family == Family::yolov5;
      guesses.push_back({std::make_shared<YoloHead>(yolo), {output}, classes, family, objectness});
    }
    if (gaussian) return;
    const auto region = std::make_shared<RegionHead>();
    region->output = first_output_;
    region->classes = classes;
    for (const Anchor& anchor : yolo.anchors) {
      region->anchors.push_back({anchor.width / static_cast<float>(request_.width),
                                 anchor.height / static_cast<float>(request_.height)});
    }
    guesses.push_back({region, {output}, classes, Family::darknet, objectness});
  }

  // Every class of every anchor of one cell, by decoding it as a map of its own.
  Detections decode_cell(const Hypothesis& guess, int64_t cell, const Probe::Source& source) const {
    std::vector<Tensor> maps;
    std::vector<TensorView> views(first_output_);
    for (const auto& [map, picked] : guess.outputs) {
      std::vector<float> values;
      for (const int64_t index : picked) values.push_back(source({map, index * cells_ + cell}));
      views.push_back(
          TensorView::of(maps.emplace_back(Tensor::of({1, std::ssize(values), 1, 1}, values))));
    }
    Detections found;
    guess.head->decode(views, request_, found);
    return found;
  }

  bool box_agrees(const Hypothesis& guess, int64_t at, int64_t cell, const Box& ours) {
    if (guess.raw_boxes) {
      return std::ranges::all_of(Shape{0, 1, 2, 3}, [&](int64_t field) {
        return probe_.at(table_.at(at, field)) == seeded_value({box_.value, field * cells_ + cell});
      });
    }
    const Box theirs = box_at(at);
    const int64_t left = cell % columns_ * request_.width;
    const int64_t top = cell / columns_ * request_.height;
    const float tolerance = 0.01F + 1e-4F * (std::fabs(ours.width()) + std::fabs(ours.height()));
    const auto near = [&](float a, float b, int64_t shift) {
      return std::fabs(a - b - static_cast<float>(shift)) <= tolerance;
    };
    return near(theirs.x1, ours.x1, left) && near(theirs.y1, ours.y1, top) &&
           near(theirs.x2, ours.x2, left) && near(theirs.y2, ours.y2, top);
  }

  bool holds(const Hypothesis& guess) {
    const Probe::Source source = [positive = guess.positive_map](Element raw) {
      return seeded_value(raw) + (raw.value == positive ? 2.0F : 0.0F);
    };
    probe_.feed(source);
    const std::set<int64_t> samples{0, 1 % cells_, columns_ % cells_, cells_ * 5 / 8, cells_ - 1};
    for (const int64_t cell : samples) {
      const Detections ours = decode_cell(guess, cell, source);
      if (std::ssize(ours) != anchors_ * guess.classes) return false;
      for (int64_t anchor = 0; anchor < anchors_; ++anchor) {
        const int64_t at = row(anchor, cell);
        const Detection* first = &ours[anchor * guess.classes];
        if (!box_agrees(guess, at, cell, first->box)) return false;
        const float weight = guess.objectness ? probe_.at(table_.at(at, 4)) : 1;
        // One row is checked in full, and the others at their first and last class.
        const int step = at == first_row_ ? 1 : std::max(guess.classes - 1, 1);
        for (int id = 0; id < guess.classes; id += step) {
          const float theirs = weight * probe_.at(table_.at(at, guess.first_class_field() + id));
          if (!(std::fabs(theirs - first[id].confidence) <= 1e-4F * theirs)) return false;
        }
      }
    }
    // A mask coefficient or a keypoint may be left over. It has one raw value, and is not a score.
    const int64_t rest = guess.first_class_field() + guess.classes;
    return rest == table_.fields() || (reads(rest).size() == 1 && !is_score(rest));
  }

  Probe& probe_;
  const Graph& graph_;
  const Table& table_;
  int64_t first_row_;
  int first_output_;
  // The first raw element of the first box.
  Element box_;
  int64_t columns_ = 0;
  int64_t cells_ = 0;
  int64_t anchors_ = 1;
  bool anchors_first_ = true;
  // Takes everything, from an input the size of one cell.
  DecodeRequest request_;
  BoxFormat format_;
};

bool uses(const OwnedHeads& owned, ValueId map) {
  return std::ranges::count(owned.outputs, map, &RawOutput::map) > 0;
}

// Adds the heads of all the table's levels, or of none.
bool add_levels(Probe& probe, const Table& table, OwnedHeads& owned) {
  using Order = BoxFormat::Order;
  const Shape& input = probe.graph().shape(probe.graph().inputs()[0]);
  std::vector<BoxFormat> formats;
  for (const Order order : {Order::xywh, Order::xyxy, Order::yxyx}) {
    formats.push_back({order});
    formats.push_back({order, static_cast<float>(input[3]), static_cast<float>(input[2])});
  }
  OwnedHeads more = owned;
  for (int64_t row = 0; row < table.rows();) {
    LevelReader level(probe, table, row, static_cast<int>(more.outputs.size()));
    const std::optional<Hypothesis> found = level.recognise(formats);
    if (!found || more.heads.size() == kMaxLevels || uses(more, found->outputs[0].map) ||
        (!more.heads.empty() && (found->classes != more.classes || found->family != more.family))) {
      return false;
    }
    more.heads.push_back(found->head);
    more.outputs.insert(more.outputs.end(), found->outputs.begin(), found->outputs.end());
    more.classes = found->classes;
    more.family = found->family;
    more.has_extras = found->first_class_field() + found->classes < table.fields();
    formats.resize(1);
    row += level.rows();
  }
  owned = std::move(more);
  return true;
}

std::vector<Table> candidate_tables(const Graph& graph, const ValueIds& values) {
  std::vector<std::pair<ValueId, Matrix>> matrices;
  for (const ValueId id : values) {
    const Shape& shape = graph.shape(id);
    Matrix last = Matrix::fields_last(shape);
    Matrix first = Matrix::fields_first(shape);
    // There are nearly always more rows than fields, so that reading goes first.
    if (first.rows > last.rows) std::swap(first, last);
    for (const Matrix& matrix : {last, first}) {
      if (matrix.rows > 0 && matrix.fields > 0) matrices.emplace_back(id, matrix);
    }
  }
  std::vector<Table> tables;
  for (const auto& whole : matrices) {
    if (whole.second.fields > 4) tables.push_back({{whole}});
  }
  for (const auto& boxes : matrices) {
    for (const auto& scores : matrices) {
      if (boxes.second.fields == 4 && scores.first != boxes.first &&
          scores.second.rows == boxes.second.rows) {
        tables.push_back({{boxes, scores}});
      }
    }
  }
  return tables;
}

}  // namespace

RawOutput RawOutput::run(ValueId map, int64_t first, int64_t count) {
  RawOutput output{map, Shape(count)};
  std::iota(output.channels.begin(), output.channels.end(), first);
  return output;
}

std::optional<OwnedHeads> recognise_decode(Probe& probe, const ValueIds& raw_maps, bool anywhere) {
  const Graph& graph = probe.graph();
  ValueIds values = graph.outputs();
  for (auto id = static_cast<ValueId>(graph.values().size()); anywhere && --id > raw_maps[0];) {
    if (graph.producer(id) != nullptr && graph.shape(id).size() < 4) values.push_back(id);
  }
  values.resize(std::min(values.size(), kMaxCandidateTables));
  OwnedHeads owned;
  for (const Table& table : candidate_tables(graph, values)) {
    // The outputs may be a table for each level. Inside the graph, one table must hold them all.
    if (anywhere) owned = {};
    if (!add_levels(probe, table, owned)) continue;
    if (owned.has_extras ||
        std::ranges::all_of(raw_maps, [&](ValueId map) { return uses(owned, map); })) {
      return owned;
    }
  }
  return std::nullopt;
}

}  // namespace oncelook::onnx
