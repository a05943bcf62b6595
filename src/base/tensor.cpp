#include "base/tensor.h"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace oncelook {

int64_t element_count(const Shape& shape) {
  // Empty axes count as one here, so that the other axes of an empty tensor are bounded too.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0)
      fail(ErrorCode::bad_model, "the shape {} has a negative axis", to_string(shape));
    empty = empty || extent == 0;
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) ||
        count > kMaxTensorElements) {
      fail(ErrorCode::too_large, "a tensor of {} is past the limit of {} values", to_string(shape),
           kMaxTensorElements);
    }
  }
  return empty ? 0 : count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

std::string to_string(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

Tensor Tensor::placeholder(TensorType type) {
  Tensor tensor;
  tensor.size_ = element_count(type.shape);
  tensor.type_ = std::move(type);
  tensor.present_ = true;
  return tensor;
}

Tensor Tensor::zeros(TensorType type) {
  Tensor tensor = placeholder(std::move(type));
  const size_t bytes = tensor.type_.bytes();
  void* memory = std::calloc(std::max<size_t>(bytes, 1), 1);
  if (memory == nullptr) {
    fail(ErrorCode::too_large, "there is no memory for a tensor of {}", to_string(tensor.shape()));
  }
  tensor.data_ = std::shared_ptr<void>(memory, std::free);
  return tensor;
}

Tensor Tensor::mapped(TensorType type, const std::shared_ptr<const MappedFile>& file,
                      size_t offset) {
  Tensor tensor = placeholder(std::move(type));
  assert(offset + tensor.type_.bytes() <= file->bytes().size());
  tensor.data_ = std::shared_ptr<const void>(file, file->bytes().data() + offset);
  tensor.file_ = file.get();
  return tensor;
}

Tensor Tensor::sharing(TensorType type, std::shared_ptr<const void> data) {
  Tensor tensor = placeholder(std::move(type));
  tensor.data_ = std::move(data);
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  assert(element_count(shape) == size_);
  Tensor tensor = *this;
  tensor.type_.shape = std::move(shape);
  return tensor;
}

void Tensor::release_pages() const {
  if (file_ != nullptr) file_->release({static_cast<const std::byte*>(data_.get()), type_.bytes()});
}

TensorView TensorView::of(const Tensor& tensor) {
  return {tensor.values<float>().data(), tensor.shape(), row_major_strides(tensor.shape())};
}

Tensor TensorView::to_tensor() const {
  Tensor tensor = Tensor::zeros({DType::f32, shape});
  float* next = tensor.mutable_values<float>().data();
  for_each_offset(shape, strides, 0, [&](int64_t offset) { *next++ = data[offset]; });
  return tensor;
}

}  // namespace oncelook
