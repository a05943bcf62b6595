#include "ops/indexed.h"

#include "base/error.h"
#include "ops/select.h"

namespace oncelook::ops {
namespace {

// Calls visit(offset, length) for each part of in[0] that the indices in[1] name.
template <typename Visit>
void for_each_indexed_part(Operands in, const Visit& visit) {
  const Shape strides = row_major_strides(in[0].shape());
  const std::span<const int64_t> indices = in[1].values<int64_t>();
  const auto depth = static_cast<int>(in[1].shape().back());
  for (size_t first = 0; first < indices.size(); first += depth) {
    int64_t offset = 0;
    for (int axis = 0; axis < depth; ++axis) {
      offset += resolve_index(indices[first + axis], in[0].dim(axis)) * strides[axis];
    }
    visit(offset, strides[depth - 1]);
  }
}

}  // namespace

TensorTypes GatherElements::infer(Operands in) const {
  const int along = resolve_axis(axis, in[0].rank());
  bool fits = in[1].dtype() == DType::i64 && in[1].rank() == in[0].rank();
  for (int other = 0; fits && other < in[0].rank(); ++other) {
    fits = other == along || in[1].dim(other) <= in[0].dim(other);
  }
  if (!fits) {
    fail(ErrorCode::bad_model, "integer indices that fit {} are needed, but they are {}",
         to_string(in[0].shape()), to_string(in[1].shape()));
  }
  return {{in[0].dtype(), in[1].shape()}};
}

void GatherElements::reference(Operands in, std::span<Tensor> out) const {
  const int along = resolve_axis(axis, in[0].rank());
  Shape strides = row_major_strides(in[0].shape());
  const int64_t step = std::exchange(strides[along], 0);
  with_element_type(in[0].dtype(), [&]<typename T>(T) {
    const int64_t* index = in[1].values<int64_t>().data();
    T* next = out[0].mutable_values<T>().data();
    for_each_offset(out[0].shape(), strides, 0, [&](int64_t offset) {
      *next++ = in[0].values<T>()[offset + resolve_index(*index++, in[0].dim(along)) * step];
    });
  });
}

TensorTypes GatherNd::infer(Operands in) const {
  Shape shape = in[1].shape();
  if (in[1].dtype() != DType::i64 || shape.empty() || shape.back() < 1 ||
      shape.back() > in[0].rank()) {
    fail(ErrorCode::bad_model, "integer indices into {} are needed, but they are {}",
         to_string(in[0].shape()), to_string(shape));
  }
  const int64_t depth = shape.back();
  shape.pop_back();
  shape.insert(shape.end(), in[0].shape().begin() + depth, in[0].shape().end());
  return {{in[0].dtype(), shape}};
}

void GatherNd::reference(Operands in, std::span<Tensor> out) const {
  with_element_type(in[0].dtype(), [&]<typename T>(T) {
    T* next = out[0].mutable_values<T>().data();
    for_each_indexed_part(in, [&](int64_t offset, int64_t length) {
      next = std::copy_n(in[0].values<T>().data() + offset, length, next);
    });
  });
}

TensorTypes ScatterNd::infer(Operands in) const {
  const TensorType parts = GatherNd().infer(in)[0];
  if (in[2].type() != parts) {
    fail(ErrorCode::bad_model, "updates of {} are needed, but they are {}", to_string(parts.shape),
         to_string(in[2].shape()));
  }
  return {in[0].type()};
}

void ScatterNd::reference(Operands in, std::span<Tensor> out) const {
  with_element_type(in[0].dtype(), [&]<typename T>(T) {
    T* result = out[0].mutable_values<T>().data();
    std::ranges::copy(in[0].values<T>(), result);
    const T* next = in[2].values<T>().data();
    for_each_indexed_part(in, [&](int64_t offset, int64_t length) {
      next = std::ranges::copy_n(next, length, result + offset).in;
    });
  });
}

TensorTypes NonZero::infer(Operands in) const {
  const int64_t zeros = std::ranges::count(in.known(0, DType::i64).values<int64_t>(), 0);
  return {{DType::i64, {in[0].rank(), in[0].size() - zeros}}};
}

void NonZero::reference(Operands in, std::span<Tensor> out) const {
  const Shape strides = row_major_strides(in[0].shape());
  int64_t* next = out[0].mutable_values<int64_t>().data();
  for (int axis = 0; axis < in[0].rank(); ++axis) {
    for (int64_t i = 0; i < in[0].size(); ++i) {
      if (in[0].values<int64_t>()[i] != 0) *next++ = i / strides[axis] % in[0].dim(axis);
    }
  }
}

}  // namespace oncelook::ops
