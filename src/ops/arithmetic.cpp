#include "ops/arithmetic.h"

#include <array>

#include "base/error.h"

namespace oncelook::ops {
namespace {

template <typename T>
T combine(Arithmetic::Kind kind, T a, T b) {
  // Unsigned integers wrap where signed ones would be undefined.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const auto left = static_cast<Wrapping>(a);
  const auto right = static_cast<Wrapping>(b);
  switch (kind) {
    case Arithmetic::Kind::add:
      return static_cast<T>(left + right);
    case Arithmetic::Kind::subtract:
      return static_cast<T>(left - right);
    case Arithmetic::Kind::multiply:
      return static_cast<T>(left * right);
    case Arithmetic::Kind::divide:
      if (std::is_integral_v<T> && b == 0) fail(ErrorCode::bad_model, "an integer is divided by 0");
      return b == -1 ? static_cast<T>(-left) : a / b;
    case Arithmetic::Kind::max:
      return std::max(a, b);
    case Arithmetic::Kind::min:
      return std::min(a, b);
  }
  return a;
}

}  // namespace

Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& extent = shape[shape.size() - shorter.size() + i];
    if (extent == 1) extent = shorter[i];
    if (shorter[i] != 1 && shorter[i] != extent) {
      fail(ErrorCode::bad_model, "the shapes {} and {} do not agree", to_string(a), to_string(b));
    }
  }
  return shape;
}

Shape broadcast_strides(const Shape& from, const Shape& to) {
  Shape strides = row_major_strides(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

std::string_view Arithmetic::name() const {
  constexpr std::array kNames{"Add", "Sub", "Mul", "Div", "Max", "Min"};
  return kNames[static_cast<size_t>(kind)];
}

TensorTypes Arithmetic::infer(Operands in) const {
  if (in.size() != 2 || in[0].dtype() != in[1].dtype()) {
    fail(ErrorCode::bad_model, "two inputs of one element type are needed");
  }
  return {{in[0].dtype(), broadcast_shape(in[0].shape(), in[1].shape())}};
}

void Arithmetic::reference(Operands in, std::span<Tensor> out) const {
  const Shape& shape = out[0].shape();
  with_element_type(in[0].dtype(), [&]<typename T>(T) {
    const T* a = in[0].values<T>().data();
    const T* b = in[1].values<T>().data();
    T* next = out[0].mutable_values<T>().data();
    for_each_offset(shape, broadcast_strides(in[0].shape(), shape), 0,
                    [&](int64_t offset) { *next++ = a[offset]; });
    next = out[0].mutable_values<T>().data();
    for_each_offset(shape, broadcast_strides(in[1].shape(), shape), 0, [&](int64_t offset) {
      *next = combine(kind, *next, b[offset]);
      ++next;
    });
  });
}

}  // namespace oncelook::ops
