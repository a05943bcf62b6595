#pragma once

#include "base/tensor.h"
#include "geometry/overlap.h"

namespace oncelook::onnx {

/// A tensor read as rows of fields: a row for each box. Only its first batch counts.
struct Matrix {
  int64_t rows = 0;
  int64_t fields = 0;
  int64_t row_stride = 0;
  int64_t field_stride = 0;

  int64_t index(int64_t row, int64_t field) const {
    return row * row_stride + field * field_stride;
  }

  /// The last axis holds the fields. A shape of two axes has no batch.
  static Matrix fields_last(const Shape& shape) {
    if (shape.size() < 2) return {};
    return {element_count({shape.begin() + (shape.size() > 2 ? 1 : 0), shape.end() - 1}),
            shape.back(), shape.back(), 1};
  }

  /// The axis after the batch holds the fields.
  static Matrix fields_first(const Shape& shape) {
    if (shape.size() < 3) return {};
    const int64_t rows = element_count({shape.begin() + 2, shape.end()});
    return {rows, shape[1], 1, rows};
  }
};

/// How four fields give a box.
struct BoxFormat {
  enum class Order { xywh, xyxy, yxyx };
  Order order = Order::xywh;
  /// Pixels for each unit: the input's size where boxes are fractions.
  float unit_x = 1;
  float unit_y = 1;

  template <typename Field>
  Box read(const Field& field) const {
    Box box{field(0), field(1), field(2), field(3)};
    if (order == Order::xywh) box = box_around(box.x1, box.y1, box.x2, box.y2);
    if (order == Order::yxyx) box = {box.y1, box.x1, box.y2, box.x2};
    return {box.x1 * unit_x, box.y1 * unit_y, box.x2 * unit_x, box.y2 * unit_y};
  }
};

}  // namespace oncelook::onnx
