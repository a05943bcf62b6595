#include "ops/batch_norm.h"

#include <cmath>

#include "base/error.h"

namespace oncelook::ops {

void BatchNorm::attributes(AttributeVisitor& visit) {
  visit("epsilon", epsilon);
  visit("momentum", momentum);
}

TensorTypes BatchNorm::infer(Operands in) const {
  const Tensor& x = in.floats(0);
  const int64_t channels = x.dim(resolve_axis(1, x.rank()));
  for (size_t i = 1; i <= 4; ++i) {
    if (in.floats(i, 1).size() != channels) {
      fail(ErrorCode::bad_model, "input {} needs one value for each of {} channels, but has {}", i,
           channels, in[i].size());
    }
  }
  return {x.type()};
}

BatchNorm::Affine BatchNorm::affine(Operands in, int64_t channel) const {
  const auto at = [&](size_t input) { return double{in[input].values<float>()[channel]}; };
  const double factor = at(1) / std::sqrt(at(4) + epsilon);
  return {factor, at(2) - at(3) * factor};
}

void BatchNorm::reference(Operands in, std::span<Tensor> out) const {
  const int64_t cells = row_major_strides(in[0].shape())[1];
  const float* x = in[0].values<float>().data();
  float* y = out[0].mutable_values<float>().data();
  for (int64_t map = 0; map < in[0].dim(0) * in[0].dim(1); ++map) {
    const auto [factor, offset] = affine(in, map % in[0].dim(1));
    for (int64_t i = 0; i < cells; ++i) *y++ = static_cast<float>(*x++ * factor + offset);
  }
}

}  // namespace oncelook::ops
