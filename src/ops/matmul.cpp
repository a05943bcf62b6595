#include "ops/matmul.h"

#include "base/error.h"
#include "ops/arithmetic.h"

namespace oncelook::ops {
namespace {

Shape batch_axes(const Tensor& matrices) {
  return {matrices.shape().begin(), matrices.shape().end() - 2};
}

// For each product, the number of the matrix of `operand` that it reads.
Shape matrices_read(const Tensor& operand, const Shape& batch) {
  Shape numbers;
  for_each_offset(batch, broadcast_strides(batch_axes(operand), batch), 0,
                  [&](int64_t number) { numbers.push_back(number); });
  return numbers;
}

}  // namespace

TensorTypes MatMul::infer(Operands in) const {
  const Tensor& a = in.floats(0);
  const Tensor& b = in.floats(1);
  if (a.rank() < 2 || b.rank() < 2 || a.shape().back() != b.dim(b.rank() - 2)) {
    fail(ErrorCode::bad_model, "{} and {} cannot be multiplied", to_string(a.shape()),
         to_string(b.shape()));
  }
  Shape shape = broadcast_shape(batch_axes(a), batch_axes(b));
  shape.insert(shape.end(), {a.dim(a.rank() - 2), b.shape().back()});
  return {{DType::f32, shape}};
}

void MatMul::reference(Operands in, std::span<Tensor> out) const {
  const int64_t rows = out[0].dim(out[0].rank() - 2);
  const int64_t columns = out[0].shape().back();
  const int64_t depth = in[0].shape().back();
  const Shape lefts = matrices_read(in[0], batch_axes(out[0]));
  const Shape rights = matrices_read(in[1], batch_axes(out[0]));
  float* next = out[0].mutable_values<float>().data();
  std::vector<double> sums;
  for (size_t product = 0; product < lefts.size(); ++product) {
    const float* a = in[0].values<float>().data() + lefts[product] * rows * depth;
    const float* b = in[1].values<float>().data() + rights[product] * depth * columns;
    for (int64_t row = 0; row < rows; ++row) {
      sums.assign(columns, 0);
      for (int64_t k = 0; k < depth; ++k) {
        const double factor = a[row * depth + k];
        for (int64_t column = 0; column < columns; ++column) {
          sums[column] += factor * b[k * columns + column];
        }
      }
      next = std::copy(sums.begin(), sums.end(), next);
    }
  }
}

double MatMul::flops(Operands in, const TensorType& out) const {
  return 2.0 * static_cast<double>(element_count(out.shape) * in[0].shape().back());
}

}  // namespace oncelook::ops
