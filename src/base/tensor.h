#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace oncelook {

class MappedFile;

/// Every floating type is held as f32, and every integer or boolean type as i64.
enum class DType { f32, i64 };

using Shape = std::vector<int64_t>;

/// The most elements that one tensor may have.
inline constexpr int64_t kMaxTensorElements = int64_t{1} << 30;

/// Throws Error if an axis is negative or the count is past kMaxTensorElements.
int64_t element_count(const Shape& shape);

/// Elements from one index to the next along each axis, in row-major order.
Shape row_major_strides(const Shape& shape);

/// For example "1x3x416x416".
std::string to_string(const Shape& shape);

struct TensorType {
  DType dtype = DType::f32;
  Shape shape;

  size_t bytes() const { return element_count(shape) * (dtype == DType::f32 ? 4 : 8); }
  bool operator==(const TensorType&) const = default;
};

/// A row-major array. Copies share its memory. A default Tensor stands for an optional operand
/// that was left out, and a placeholder has a type but no values.
class Tensor {
 public:
  Tensor() = default;

  static Tensor placeholder(TensorType type);
  static Tensor zeros(TensorType type);
  /// Reads the values where they lie in `file`, which they keep mapped.
  static Tensor mapped(TensorType type, const std::shared_ptr<const MappedFile>& file,
                       size_t offset);
  /// Reads the values where they lie, and keeps `data` alive.
  static Tensor sharing(TensorType type, std::shared_ptr<const void> data);

  template <typename T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    Tensor tensor = zeros({dtype_of<T>(), std::move(shape)});
    assert(tensor.size() == std::ssize(values));
    std::copy(values.begin(), values.end(), tensor.mutable_values<T>().begin());
    return tensor;
  }
  static Tensor floats(const std::vector<float>& values) {
    return of({std::ssize(values)}, values);
  }
  static Tensor ints(const Shape& values) { return of({std::ssize(values)}, values); }

  bool present() const { return present_; }
  bool has_values() const { return data_ != nullptr; }
  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int rank() const { return static_cast<int>(type_.shape.size()); }
  int64_t dim(int axis) const { return type_.shape[axis]; }
  int64_t size() const { return size_; }

  template <typename T>
  std::span<const T> values() const {
    assert(has_values() && dtype() == dtype_of<T>());
    return {static_cast<const T*>(data_.get()), static_cast<size_t>(size_)};
  }

  /// Only for a tensor that the caller has just made with zeros().
  template <typename T>
  std::span<T> mutable_values() {
    return {const_cast<T*>(values<T>().data()), static_cast<size_t>(size_)};
  }

  /// The same memory under another shape of the same size.
  Tensor reshaped(Shape shape) const;

  /// Says that the values will not be read for a while, so a mapped file's pages can go.
  void release_pages() const;

 private:
  template <typename T>
  static constexpr DType dtype_of() {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, int64_t>);
    return std::is_same_v<T, float> ? DType::f32 : DType::i64;
  }

  TensorType type_;
  int64_t size_ = 0;
  bool present_ = false;
  std::shared_ptr<const void> data_;
  const MappedFile* file_ = nullptr;
};

/// Calls `visit` with a zero of the C++ type behind `dtype`.
template <typename Visit>
void with_element_type(DType dtype, const Visit& visit) {
  if (dtype == DType::f32) {
    visit(float{});
  } else {
    visit(int64_t{});
  }
}

/// Floats that somebody else owns, in any memory order. Strides count elements.
struct TensorView {
  const float* data = nullptr;
  Shape shape;
  Shape strides;

  static TensorView of(const Tensor& tensor);
  /// A row-major copy.
  Tensor to_tensor() const;
};

/// Calls `visit` with the offset, under `strides`, of each element of `shape` in row-major order.
template <typename Visit>
void for_each_offset(const Shape& shape, const Shape& strides, int64_t offset, Visit&& visit,
                     size_t axis = 0) {
  if (axis == shape.size()) {
    visit(offset);
  } else if (axis + 1 == shape.size()) {
    for (int64_t i = 0; i < shape[axis]; ++i) visit(offset + i * strides[axis]);
  } else {
    for (int64_t i = 0; i < shape[axis]; ++i) {
      for_each_offset(shape, strides, offset + i * strides[axis], visit, axis + 1);
    }
  }
}

}  // namespace oncelook
