#include "formats/onnx/written_head.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"
#include "formats/onnx/probe.h"
#include "ops/elementwise.h"
#include "ops/reorder.h"

namespace oncelook::onnx {
namespace {

using Place = WrittenHead::Place;
using Reading = WrittenHead::Reading;
using Results = std::vector<Tensor>;

// The fields of each row of the results, from a place on.
class Column {
 public:
  Column(const Results& results, const Place& place)
      : values_(results[place.output].values<float>()),
        matrix_(place.matrix(results[place.output].shape())),
        first_(place.field) {}

  int64_t rows() const { return matrix_.rows; }
  int64_t fields() const { return matrix_.fields - first_; }
  float operator()(int64_t row, int64_t field = 0) const {
    return values_[matrix_.index(row, first_ + field)];
  }
  template <typename Test>
  bool all(const Test& test, int64_t field = 0) const {
    for (int64_t row = 0; row < rows(); ++row) {
      if (!test((*this)(row, field))) return false;
    }
    return true;
  }

 private:
  std::span<const float> values_;
  Matrix matrix_;
  int64_t first_;
};

std::string shapes_of(const Results& results) {
  std::vector<std::string> shapes;
  for (const Tensor& tensor : results) shapes.push_back(to_string(tensor.shape()));
  return fmt::format("{}", fmt::join(shapes, ", "));
}

[[noreturn]] void refuse_outputs(const Results& results, std::string_view why) {
  fail(ErrorCode::unsupported, "a YOLO's boxes and scores are needed, but its outputs ({}) {}",
       shapes_of(results), why);
}

bool fits(const Results& results, const Reading& reading, int classes) {
  const Column boxes(results, reading.box);
  const auto has = [&](const std::optional<Place>& place, int64_t fields) {
    return !place || (Column(results, *place).rows() == boxes.rows() &&
                      Column(results, *place).fields() >= fields);
  };
  return has(reading.box, 4) && has(reading.objectness, 1) && has(reading.class_number, 1) &&
         has(reading.scores, reading.class_number ? 1 : std::max(classes, 1));
}

// Works out what the outputs hold from their shapes and from a trial run.
struct OutputReader {
  const Results& results;
  const Selection& selection;
  int64_t cells;
  int classes;

  Reading read(std::optional<OutputLayout> layout) const {
    const Shape& first = results[0].shape();
    if (results.size() == 1 && !selection.nms && first.size() >= 2 &&
        results[0].size() == first[1]) {
      fail(ErrorCode::unsupported,
           "a detector is needed, but this is a classifier: it gives {} scores and no boxes",
           first[1]);
    }
    constexpr BoxFormat kCorners{BoxFormat::Order::xyxy};
    if (results.size() == 4 && results[0].size() == 1) {
      // A count, then boxes, scores and classes, padded with scores of 0.
      return {{1}, kCorners, {2}, std::nullopt, Place{3}};
    }
    if (selection.nms && results.size() == 3 && results[2].rank() > 0 &&
        results[2].shape().back() == 3) {
      // Every box and score, and the rows that the NMS chose. Ours chooses again, by our
      // thresholds.
      return {{0}, {BoxFormat::Order::yxyx}, {1, 0, true}};
    }
    if (results.size() == 1 && selection.nms && first.size() == 2 && first[1] == 7) {
      return {{0, 1}, kCorners, {0, 6}, std::nullopt, Place{0, 5}};
    }
    for (const int boxes : {0, 1}) {
      if (results.size() != 2 || !holds_boxes(boxes)) continue;
      const bool fields_first =
          Column(results, {1 - boxes}).rows() != Column(results, {boxes}).rows();
      return {
          {boxes}, {holds_corners({boxes}) ? kCorners : BoxFormat{}}, {1 - boxes, 0, fields_first}};
    }
    // Only a segmentation model's prototype masks may come beside one table.
    if (first.size() < 2 || first.size() > 3 || results.size() > 2 ||
        (results.size() == 2 && results[1].rank() != 4)) {
      refuse_outputs(results, "are in no layout that is known");
    }
    const bool chosen =
        layout ? layout == OutputLayout::xyxy_score_class : selection.nms || selection.top_k;
    const Place table{0, 0, !chosen && has_fields_first()};
    if (Column(results, table).fields() < 5) refuse_outputs(results, "have too few fields");
    const OutputLayout fields = chosen   ? OutputLayout::xyxy_score_class
                                : layout ? *layout
                                         : guess(table);
    const Place fifth{0, 4, table.fields_first};
    const Place sixth{0, 5, table.fields_first};
    if (fields == OutputLayout::xyxy_score_class)
      return {table, kCorners, fifth, std::nullopt, sixth};
    if (fields == OutputLayout::xywh_objectness_classes) return {table, {}, sixth, fifth};
    return {table, fields == OutputLayout::xyxy_classes ? kCorners : BoxFormat{}, fifth};
  }

  // The scores of four classes have four fields too.
  bool holds_boxes(int output) const {
    const Column column(results, {output});
    return column.fields() == 4 &&
           (Column(results, {1 - output}).fields() != 4 || holds_corners({output}) ||
            !column.all([](float x) { return x <= 1; }));
  }

  bool has_fields_first() const {
    const Shape& shape = results[0].shape();
    const auto suits = [this](int64_t fields) {
      return classes > 0 && (fields == classes + 4 || fields == classes + 5);
    };
    if (shape.size() != 3) return false;
    return suits(shape[1]) != suits(shape[2]) ? suits(shape[1])
                                              : shape[1] < shape[2] && shape[1] > 4;
  }

  // From cell to cell a right edge moves along with the left one, but a width stays much the same.
  bool holds_corners(const Place& place) const {
    const Column box(results, place);
    int64_t proper = 0;
    double moved = 0;
    double followed = 0;
    for (int64_t row = 1; row < box.rows(); ++row) {
      proper += box(row, 2) > box(row, 0) && box(row, 3) > box(row, 1) ? 1 : 0;
      const double step = box(row, 0) - box(row - 1, 0);
      moved += step * step;
      followed += step * (box(row, 2) - box(row - 1, 2));
    }
    return proper > box.rows() * 9 / 10 && followed > moved / 2;
  }

  OutputLayout guess(const Place& table) const {
    const Column column(results, table);
    const bool per_cell = column.rows() % cells == 0;
    if (!per_cell && column.fields() == 6 &&
        column.all([](float x) { return x == std::floor(x); }, 5)) {
      return OutputLayout::xyxy_score_class;
    }
    bool objectness = classes > 0 && column.fields() == classes + 5;
    if (classes == 0 && column.fields() > 5 && !table.fields_first) {
      // Several anchors to a cell come with objectness. One to a cell may or may not.
      if (!per_cell || column.rows() == cells) {
        fail(ErrorCode::bad_argument,
             "its output of {} can be read in several ways. Say which with --layout xywh-classes, "
             "xywh-objectness-classes, xyxy-classes or xyxy-score-class",
             shapes_of(results));
      }
      objectness = true;
    }
    if (objectness) return OutputLayout::xywh_objectness_classes;
    return holds_corners(table) ? OutputLayout::xyxy_classes : OutputLayout::xywh_classes;
  }
};

// The tail's values are all kept while it runs.
void check_tail_size(const Graph& tail) {
  constexpr size_t kMaxTailBytes = size_t{1} << 30;
  size_t bytes = 0;
  for (const Node& node : tail.nodes()) {
    if (!node.as<ops::Reshape>()) bytes += tail.value(node.outputs[0]).tensor.type().bytes();
    if (bytes <= kMaxTailBytes) continue;
    fail(ErrorCode::too_large, "node \"{}\" takes the decode past its limit of {} MB", node.name,
         kMaxTailBytes >> 20);
  }
}

// The cells of the grids that the maps lie on, or where they say nothing, of the usual three.
int64_t count_cells(const Graph& tail, int width, int height, int64_t rows) {
  std::vector<int64_t> grids;
  for (const ValueId id : tail.inputs()) {
    const Tensor& map = tail.value(id).tensor;
    const int64_t cells = map.size() / std::max<int64_t>(map.dim(1), 1);
    if (std::ranges::count(grids, cells) == 0) grids.push_back(cells);
  }
  int64_t cells = 0;
  for (const int64_t grid : grids) cells += grid;
  if (cells > 1 && rows % cells == 0) return cells;
  return std::max<int64_t>(int64_t{width / 32} * (height / 32) * (1 + 4 + 16), 1);
}

}  // namespace

Matrix WrittenHead::Place::matrix(const Shape& shape) const {
  // A list of scores or of classes, with a batch before it.
  if (shape.size() == 2 && shape[0] == 1 && output > 1) return {shape[1], 1, 1, 1};
  return fields_first ? Matrix::fields_first(shape) : Matrix::fields_last(shape);
}

WrittenHead::WrittenHead(Graph tail, const ImportedGraph& source, int width, int height,
                         int classes, std::optional<OutputLayout> layout)
    : tail_(std::move(tail)), ending_(source.ending), classes_(classes) {
  check_tail_size(tail_);
  // A little above zero, where a decode gives boxes of a usual size at every cell.
  std::vector<Tensor> maps;
  for (const ValueId id : tail_.inputs()) {
    Tensor& map = maps.emplace_back(Tensor::zeros({DType::f32, tail_.shape(id)}));
    int64_t index = 0;
    for (float& value : map.mutable_values<float>())
      value = 0.25F + seeded_value({id, index++}) / 16;
  }
  if (source.selection.nms) {
    // Leaves the NMS few boxes to go through.
    for (Tensor& map : maps) std::ranges::fill(map.mutable_values<float>(), -8.0F);
  }
  const Results results = run(maps);
  const Shape& first = results[0].shape();
  const int64_t cells =
      count_cells(tail_, width, height, first.empty() ? 1 : std::ranges::max(first));
  reading_ = OutputReader{results, source.selection, cells, classes}.read(layout);
  if (!fits(results, reading_, classes))
    refuse_outputs(results, "do not hold a box and its scores in each row");

  const Column scores(results, reading_.scores);
  if (!reading_.class_number && classes == 0) classes_ = static_cast<int>(scores.fields());
  const auto is_probability = [](float score) { return score >= 0 && score <= 1; };
  for (int64_t field = 0; field < (reading_.class_number ? 1 : classes_); ++field) {
    if (!layout && !scores.all(is_probability, field)) {
      refuse_outputs(results, "hold scores that are not from 0 to 1");
    }
  }
  if (source.selection.nms || source.selection.top_k) return;
  // Decoded boxes lie all over the input, in pixels or in fractions. Undecoded ones are all alike.
  const Column box(results, reading_.box);
  if (box.rows() < 2 || !box.all([](float x) { return std::fabs(x) < 4; })) return;
  if (box.all([&](float x) { return std::fabs(x - box(0)) < 0.4F; })) {
    if (!layout)
      refuse_outputs(results, "hold boxes that are not decoded, in a way that is not known");
  } else {
    reading_.format.unit_x = static_cast<float>(width);
    reading_.format.unit_y = static_cast<float>(height);
  }
}

std::string WrittenHead::describe() const {
  return "the file's own decode, run as written";
}

std::vector<Tensor> WrittenHead::run(const std::vector<Tensor>& maps) const {
  Results results = run_reference(tail_, maps);
  if (ending_) results = ending_->run(results);
  for (Tensor& tensor : results) {
    if (tensor.dtype() != DType::f32) tensor = ops::Cast(DType::f32).evaluate({tensor})[0];
  }
  return results;
}

void WrittenHead::decode(std::span<const TensorView> outputs, const DecodeRequest& request,
                         Detections& candidates) const {
  std::vector<Tensor> maps;
  for (const TensorView& view : outputs) maps.push_back(view.to_tensor());
  const Results results = run(maps);
  if (!fits(results, reading_, classes_)) refuse_outputs(results, "have changed their layout");
  const Column boxes(results, reading_.box);
  const Column scores(results, reading_.scores);
  const Column weights(results, reading_.objectness.value_or(reading_.scores));
  const Column numbers(results, reading_.class_number.value_or(reading_.scores));
  for (int64_t row = 0; row < boxes.rows(); ++row) {
    const auto offer = [&](int class_id, float score) {
      if (!(score > request.confidence)) return;
      candidates.push_back(
          {reading_.format.read([&](int field) { return boxes(row, field); }), score, class_id});
    };
    if (reading_.class_number) {
      if (!(scores(row) > request.confidence && numbers(row) >= 0)) continue;
      if (numbers(row) >= static_cast<float>(classes_)) {
        fail(ErrorCode::bad_model,
             "The model gave class {}, but has only {} names. Give its own with --names.",
             numbers(row), classes_);
      }
      offer(static_cast<int>(numbers(row)), scores(row));
      continue;
    }
    const float weight = reading_.objectness ? weights(row) : 1;
    int best = 0;
    for (int class_id = 0; class_id < classes_; ++class_id) {
      if (request.multi_label) offer(class_id, weight * scores(row, class_id));
      if (scores(row, class_id) > scores(row, best)) best = class_id;
    }
    if (!request.multi_label) offer(best, weight * scores(row, best));
  }
}

}  // namespace oncelook::onnx
