#include "formats/onnx/export/decode_graph.h"

#include "base/error.h"
#include "formats/onnx/export/lower.h"
#include "formats/onnx/written_head.h"
#include "heads/decoupled.h"
#include "heads/detection.h"
#include "heads/region.h"
#include "heads/yolo.h"
#include "ops/conv.h"
#include "ops/elementwise.h"

namespace oncelook::onnx {
namespace {

// Every value in here is 1 x fields x boxes, with the boxes by anchor, then row, then column.
class DecodeWriter {
 public:
  DecodeWriter(Builder& b, const InputRecipe& input, const ValueIds& maps)
      : b_(b), input_(input), maps_(maps) {}

  ValueId write(const Head& head) {
    if (const auto* yolo = dynamic_cast<const YoloHead*>(&head)) return decode(*yolo);
    if (const auto* region = dynamic_cast<const RegionHead*>(&head)) return decode(*region);
    if (const auto* detection = dynamic_cast<const DetectionHead*>(&head))
      return decode(*detection);
    if (const auto* distance = dynamic_cast<const DistanceHead*>(&head)) return decode(*distance);
    if (const auto* yolox = dynamic_cast<const YoloxHead*>(&head)) return decode(*yolox);
    if (const auto* shared = dynamic_cast<const SharedClassHead*>(&head)) return decode(*shared);
    return decode(dynamic_cast<const WrittenHead&>(head));
  }

 private:
  // An output's channels as the fields of each anchor. Notes its grid for the methods below.
  ValueId records(int output, int64_t anchors = 1) {
    const Shape map = b_.shape(maps_[output]);
    rows_ = map[2];
    columns_ = map[3];
    anchors_ = anchors;
    const int64_t length = map[1] / anchors;
    if (anchors == 1) return b_.reshape(maps_[output], {1, length, -1});
    const ValueId split = b_.reshape(maps_[output], {1, anchors, length, -1});
    return b_.reshape(b_.transpose(split, {0, 2, 1, 3}), {1, length, -1});
  }

  ValueId fields(ValueId x, int64_t first, int64_t count) {
    return b_.slice(x, 1, first, first + count);
  }
  ValueId exp(ValueId x) { return b_.apply(ops::Unary(ops::Unary::Kind::exp), {x}); }
  ValueId square(ValueId x) { return b_.mul(x, x); }
  ValueId times(ValueId x, float factor) { return factor == 1 ? x : b_.mul(x, b_.scalar(factor)); }
  ValueId pair(float x, float y) { return b_.constant(Tensor::of<float>({1, 2, 1}, {x, y})); }
  ValueId for_each_anchor(ValueId x) { return b_.concat(ValueIds(anchors_, x), 2); }

  // A constant of two fields, from make(anchor, cell).
  template <typename Make>
  ValueId per_box(const Make& make) {
    const int64_t cells = rows_ * columns_;
    Tensor tensor = Tensor::zeros({DType::f32, {1, 2, anchors_ * cells}});
    const std::span<float> values = tensor.mutable_values<float>();
    for (int64_t box = 0; box < anchors_ * cells; ++box) {
      std::tie(values[box], values[anchors_ * cells + box]) = make(box / cells, box % cells);
    }
    return b_.constant(tensor);
  }

  ValueId in_pixels(ValueId cells) {
    return b_.mul(cells, pair(static_cast<float>(input_.width) / static_cast<float>(columns_),
                              static_cast<float>(input_.height) / static_cast<float>(rows_)));
  }

  ValueId centres(ValueId offsets, float shift = 0) {
    const auto corner = [&](int64_t /*anchor*/, int64_t cell) {
      const auto [row, column] = std::div(cell, columns_);
      return std::pair{static_cast<float>(column) + shift, static_cast<float>(row) + shift};
    };
    return in_pixels(b_.add(offsets, per_box(corner)));
  }

  ValueId anchored(ValueId growth, const std::vector<Anchor>& anchors) {
    const auto size = [&](int64_t anchor, int64_t /*cell*/) {
      return std::pair{anchors[anchor].width, anchors[anchor].height};
    };
    return b_.mul(growth, per_box(size));
  }

  ValueId decode(const YoloHead& head) {
    const AnchorRecords layout = head.records();
    const ValueId raw = records(head.output, layout.anchors);
    const auto squash = [&](ValueId x) { return head.logits ? b_.sigmoid(x) : x; };
    const ValueId place = head.gaussian ? b_.gather(raw, 1, {0, 2, 4, 6}) : raw;
    const ValueId size = fields(place, 2, 2);
    ValueId weight = squash(fields(raw, layout.objectness, 1));
    if (head.gaussian) {
      ValueId certainty = b_.scalar(1);
      for (const int field : {1, 3, 5, 7})
        certainty = b_.sub(certainty, times(squash(fields(raw, field, 1)), 0.25F));
      weight = b_.mul(weight, certainty);
    }
    return b_.concat(
        {centres(times(squash(fields(place, 0, 2)), head.scale_x_y), (1 - head.scale_x_y) / 2),
         anchored(head.new_coords ? square(times(squash(size), 2)) : exp(size), head.anchors),
         b_.mul(squash(fields(raw, layout.objectness + 1, head.classes)), weight)},
        1);
  }

  ValueId decode(const RegionHead& head) {
    if (head.tree) {
      fail(ErrorCode::unsupported,
           "A WordTree keeps a box by its objectness but scores it by its class, so a table of "
           "scores "
           "cannot hold it. Export the raw head with --raw.");
    }
    const ValueId raw = records(head.output, std::ssize(head.anchors));
    const ValueId values = fields(raw, 5, head.classes);
    return b_.concat(
        {centres(b_.sigmoid(fields(raw, 0, 2))),
         in_pixels(anchored(exp(fields(raw, 2, 2)), head.anchors)),
         b_.mul(head.softmax ? b_.softmax(values, 1) : values, b_.sigmoid(fields(raw, 4, 1)))},
        1);
  }

  ValueId decode(const DetectionHead& head) {
    rows_ = columns_ = head.side;
    anchors_ = head.boxes_per_cell;
    const int64_t cells = rows_ * columns_;
    // The three blocks follow one another, and each runs by cell, then anchor, then field.
    int64_t next = 0;
    const auto block = [&](int64_t anchors, int64_t length) {
      const int64_t first = std::exchange(next, next + cells * anchors * length);
      const ValueId part =
          b_.reshape(b_.slice(maps_[head.output], 1, first, next), {1, cells, anchors, length});
      return b_.reshape(b_.transpose(part, {0, 3, 2, 1}), {1, length, -1});
    };
    const ValueId values = block(1, head.classes);
    const ValueId confidences = block(anchors_, 1);
    const ValueId boxes = block(anchors_, 4);
    const ValueId size = fields(boxes, 2, 2);
    return b_.concat(
        {centres(fields(boxes, 0, 2)),
         b_.mul(head.square_roots ? square(size) : b_.activate({Activation::Kind::leaky}, size),
                pair(static_cast<float>(input_.width), static_cast<float>(input_.height))),
         b_.mul(for_each_anchor(head.softmax ? b_.softmax(values, 1) : values), confidences)},
        1);
  }

  ValueId decode(const DistanceHead& head) {
    ValueId sides = records(head.box_output);
    if (const int64_t bins = std::ssize(head.bins); bins > 0) {
      const ValueId shares =
          b_.softmax(b_.transpose(b_.reshape(sides, {1, 4, bins, -1}), {0, 2, 1, 3}), 1);
      ops::Conv mean;
      mean.window.kernel_shape = {1, 1};
      const ValueId weights = b_.constant(Tensor::of({1, bins, 1, 1}, head.bins));
      sides = b_.reshape(b_.apply(mean, {shares, weights}), {1, 4, -1});
    }
    const ValueId before = fields(sides, 0, 2);
    const ValueId after = fields(sides, 2, 2);
    return b_.concat({centres(times(b_.sub(after, before), 0.5F), 0.5F),
                      in_pixels(b_.add(before, after)), b_.sigmoid(records(head.class_output))},
                     1);
  }

  ValueId decode(const YoloxHead& head) {
    const ValueId raw = records(head.box_output);
    const ValueId weight = b_.sigmoid(records(head.objectness_output));
    return b_.concat({centres(fields(raw, 0, 2)), in_pixels(exp(fields(raw, 2, 2))),
                      b_.mul(b_.sigmoid(records(head.class_output)), weight)},
                     1);
  }

  ValueId decode(const SharedClassHead& head) {
    const ValueId values = b_.softmax(records(head.class_output), 1);
    const ValueId weight = b_.sigmoid(records(head.objectness_output, std::ssize(head.anchors)));
    const ValueId twice = times(b_.sigmoid(records(head.box_output, anchors_)), 2);
    return b_.concat(
        {centres(fields(twice, 0, 2), -0.5F), anchored(square(fields(twice, 2, 2)), head.anchors),
         b_.mul(for_each_anchor(values), weight)},
        1);
  }

  ValueId decode(const WrittenHead& head) {
    const WrittenHead::Reading& reading = head.reading();
    if (head.has_ending() || reading.class_number) {
      fail(
          ErrorCode::unsupported,
          "The model's decode is not a known one, and chooses among its boxes itself, so it cannot "
          "be rewritten as a table of scores. Use the file as it is, or export its raw maps with "
          "--raw.");
    }
    const ValueIds results = append_lowered(b_, head.tail(), maps_);
    const auto column = [&](const WrittenHead::Place& place, int64_t count) {
      ValueId x = b_.cast(results[place.output], DType::f32);
      const Matrix matrix = place.matrix(b_.shape(x));
      x = place.fields_first
              ? b_.reshape(x, {1, matrix.fields, matrix.rows})
              : b_.transpose(b_.reshape(x, {1, matrix.rows, matrix.fields}), {0, 2, 1});
      return fields(x, place.field, count);
    };
    const ValueId box = column(reading.box, 4);
    const ValueId unit = pair(reading.format.unit_x, reading.format.unit_y);
    const ValueId first = b_.mul(fields(box, 0, 2), unit);
    const ValueId second = b_.mul(fields(box, 2, 2), unit);
    ValueId scores = column(reading.scores, head.classes());
    if (reading.objectness) scores = b_.mul(scores, column(*reading.objectness, 1));
    if (reading.format.order == BoxFormat::Order::xywh)
      return b_.concat({first, second, scores}, 1);
    return b_.concat({times(b_.add(first, second), 0.5F), b_.sub(second, first), scores}, 1);
  }

  Builder& b_;
  const InputRecipe& input_;
  const ValueIds& maps_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t anchors_ = 1;
};

}  // namespace

ValueId append_decode(Builder& b, const Model& model, const ValueIds& maps) {
  b.set_name("decode");
  DecodeWriter writer(b, model.input, maps);
  ValueIds levels;
  levels.reserve(model.heads.size());
  for (const auto& head : model.heads) levels.push_back(writer.write(*head));
  return b.concat(levels, 2);
}

}  // namespace oncelook::onnx
