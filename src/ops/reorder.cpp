#include "ops/reorder.h"

#include <numeric>

#include "base/error.h"

namespace oncelook::ops {
namespace {

Shape permuted(const Shape& list, const Shape& perm) {
  if (perm.empty()) return {list.rbegin(), list.rend()};
  Shape axes(list.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(perm.begin(), perm.end(), axes.begin(), axes.end())) {
    fail(ErrorCode::bad_model, "perm must name each of the {} axes once", list.size());
  }
  Shape result;
  for (const int64_t axis : perm) result.push_back(list[axis]);
  return result;
}

}  // namespace

void copy_strided(const Tensor& from, const Shape& shape, const Shape& strides, int64_t first,
                  Tensor& out) {
  with_element_type(from.dtype(), [&]<typename T>(T) {
    const T* source = from.values<T>().data();
    T* next = out.mutable_values<T>().data();
    for_each_offset(shape, strides, first, [&](int64_t offset) { *next++ = source[offset]; });
  });
}

TensorTypes Reshape::infer(Operands in) const {
  const Shape asked = in.known_ints(1);
  Shape shape = asked;
  for (int axis = 0; axis < std::ssize(shape) && axis < in[0].rank(); ++axis) {
    if (shape[axis] == 0 && allowzero == 0) shape[axis] = in[0].dim(axis);
  }
  if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
    *rest = 1;
    *rest = in[0].size() / std::max<int64_t>(element_count(shape), 1);
  }
  if (element_count(shape) != in[0].size()) {
    fail(ErrorCode::bad_model, "{} cannot be reshaped to {}", to_string(in[0].shape()),
         to_string(asked));
  }
  return {{in[0].dtype(), shape}};
}

void Reshape::reference(Operands in, std::span<Tensor> out) const {
  out[0] = in[0].reshaped(out[0].shape());
}

TensorTypes Transpose::infer(Operands in) const {
  return {{in[0].dtype(), permuted(in[0].shape(), perm)}};
}

void Transpose::reference(Operands in, std::span<Tensor> out) const {
  copy_strided(in[0], out[0].shape(), permuted(row_major_strides(in[0].shape()), perm), 0, out[0]);
}

TensorTypes SpaceToDepth::infer(Operands in) const {
  const Tensor& x = in.floats(0, 4);
  if (blocksize < 1 || x.size() == 0 || x.dim(2) % blocksize != 0 || x.dim(3) % blocksize != 0) {
    fail(ErrorCode::bad_model, "blocks of {} do not divide the input {}", blocksize,
         to_string(x.shape()));
  }
  const int64_t channels = x.dim(1) * blocksize * blocksize;
  return {{DType::f32, {x.dim(0), channels, x.dim(2) / blocksize, x.dim(3) / blocksize}}};
}

void SpaceToDepth::reference(Operands in, std::span<Tensor> out) const {
  const Shape blocks{in[0].dim(0), in[0].dim(1),  out[0].dim(2),
                     blocksize,    out[0].dim(3), blocksize};
  const Shape order{0, 3, 5, 1, 2, 4};
  copy_strided(in[0], permuted(blocks, order), permuted(row_major_strides(blocks), order), 0,
               out[0]);
}

TensorTypes DepthToSpace::infer(Operands in) const {
  const Tensor& x = in.floats(0, 4);
  if (blocksize < 1 || blocksize > x.dim(1) || x.dim(1) % (blocksize * blocksize) != 0) {
    fail(ErrorCode::bad_model, "the channels of {} do not make blocks of {}", to_string(x.shape()),
         blocksize);
  }
  const int64_t channels = x.dim(1) / (blocksize * blocksize);
  return {{DType::f32, {x.dim(0), channels, x.dim(2) * blocksize, x.dim(3) * blocksize}}};
}

void DepthToSpace::reference(Operands in, std::span<Tensor> out) const {
  const Shape blocks{in[0].dim(0), blocksize, blocksize, out[0].dim(1), in[0].dim(2), in[0].dim(3)};
  const Shape order{0, 3, 4, 1, 5, 2};
  copy_strided(in[0], permuted(blocks, order), permuted(row_major_strides(blocks), order), 0,
               out[0]);
}

}  // namespace oncelook::ops
