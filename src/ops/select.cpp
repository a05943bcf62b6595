#include "ops/select.h"

#include <numeric>

#include "base/error.h"
#include "ops/reorder.h"

namespace oncelook::ops {
namespace {

int64_t count_before(const Shape& shape, int axis) {
  return element_count({shape.begin(), shape.begin() + axis});
}

Slice::Range clamped_range(int64_t start, int64_t end, int64_t step, int64_t extent) {
  if (step == 0) fail(ErrorCode::bad_model, "a step of 0 is not allowed");
  if (extent == 0) return {0, 1, 0};
  step = std::clamp(step, -extent, extent);
  if (start < 0) start += extent;
  if (end < 0) end += extent;
  const int64_t last = step > 0 ? extent : extent - 1;
  start = std::clamp<int64_t>(start, 0, last);
  end = std::clamp<int64_t>(end, step > 0 ? 0 : -1, last);
  return {start, step, std::max<int64_t>(0, (end - start + step + (step > 0 ? -1 : 1)) / step)};
}

}  // namespace

int64_t resolve_index(int64_t index, int64_t extent) {
  if (index < -extent || index >= extent) {
    fail(ErrorCode::bad_model, "index {} is out of range for an axis of {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

TensorTypes Concat::infer(Operands in) const {
  TensorType joined = in[0].type();
  const int along = resolve_axis(axis, in[0].rank());
  for (size_t i = 1; i < in.size(); ++i) {
    TensorType part = in[i].type();
    const int64_t extent =
        in[i].rank() == in[0].rank() ? std::exchange(part.shape[along], joined.shape[along]) : 0;
    if (part != joined) {
      fail(ErrorCode::bad_model, "{} and {} cannot be joined along axis {}",
           to_string(in[0].shape()), to_string(in[i].shape()), along);
    }
    joined.shape[along] += extent;
  }
  return {joined};
}

void Concat::reference(Operands in, std::span<Tensor> out) const {
  const int64_t blocks = count_before(out[0].shape(), resolve_axis(axis, out[0].rank()));
  with_element_type(out[0].dtype(), [&]<typename T>(T) {
    T* next = out[0].mutable_values<T>().data();
    for (int64_t block = 0; block < blocks; ++block) {
      for (const Tensor& part : in) {
        const int64_t length = part.size() / blocks;
        next = std::copy_n(part.values<T>().data() + block * length, length, next);
      }
    }
  });
}

std::vector<Slice::Range> Slice::ranges(Operands in) {
  const Shape starts = in.known_ints(1);
  const Shape ends = in.known_ints(2);
  Shape axes(starts.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (in.has(3)) axes = in.known_ints(3);
  const Shape steps = in.has(4) ? in.known_ints(4) : Shape(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    fail(ErrorCode::bad_model, "starts, ends, axes and steps must be equally long");
  }
  std::vector<Range> kept;
  for (const int64_t extent : in[0].shape()) kept.push_back({0, 1, extent});
  for (size_t i = 0; i < starts.size(); ++i) {
    const int axis = resolve_axis(axes[i], in[0].rank());
    kept[axis] = clamped_range(starts[i], ends[i], steps[i], in[0].dim(axis));
  }
  return kept;
}

TensorTypes Slice::infer(Operands in) const {
  Shape shape;
  for (const Range& range : ranges(in)) shape.push_back(range.count);
  return {{in[0].dtype(), shape}};
}

void Slice::reference(Operands in, std::span<Tensor> out) const {
  Shape strides = row_major_strides(in[0].shape());
  int64_t first = 0;
  const std::vector<Range> kept = ranges(in);
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    first += kept[axis].start * strides[axis];
    strides[axis] *= kept[axis].step;
  }
  copy_strided(in[0], out[0].shape(), strides, first, out[0]);
}

TensorTypes Gather::infer(Operands in) const {
  if (in[1].dtype() != DType::i64) fail(ErrorCode::bad_model, "the indices must be integers");
  Shape shape = in[0].shape();
  const int along = resolve_axis(axis, in[0].rank());
  if (in[1].has_values()) {
    for (const int64_t index : in[1].values<int64_t>()) resolve_index(index, shape[along]);
  }
  const auto place = shape.erase(shape.begin() + along);
  shape.insert(place, in[1].shape().begin(), in[1].shape().end());
  return {{in[0].dtype(), shape}};
}

void Gather::reference(Operands in, std::span<Tensor> out) const {
  const Shape& shape = in[0].shape();
  const int along = resolve_axis(axis, in[0].rank());
  const int64_t length = row_major_strides(shape)[along];
  const int64_t blocks = count_before(shape, along);
  with_element_type(out[0].dtype(), [&]<typename T>(T) {
    T* next = out[0].mutable_values<T>().data();
    for (int64_t block = 0; block < blocks; ++block) {
      for (const int64_t index : in[1].values<int64_t>()) {
        const int64_t row = block * shape[along] + resolve_index(index, shape[along]);
        next = std::copy_n(in[0].values<T>().data() + row * length, length, next);
      }
    }
  });
}

}  // namespace oncelook::ops
