#include "ops/fused_conv.h"

#include "ops/arithmetic.h"
#include "ops/pool.h"

namespace oncelook::ops {
namespace {

std::vector<Tensor> plain_operands(Operands in) {
  return {in[FusedConv::kInput], in[FusedConv::kWeights]};
}

Pool halving_pool() {
  return Pool(Pool::Kind::max, {.kernel_shape = {2, 2}, .strides = {2, 2}});
}

}  // namespace

TensorTypes FusedConv::infer(Operands in) const {
  const TensorTypes types = conv.infer(plain_operands(in));
  return pooled ? halving_pool().infer(std::vector{Tensor::placeholder(types[0])}) : types;
}

void FusedConv::reference(Operands in, std::span<Tensor> out) const {
  Tensor result = conv.evaluate(plain_operands(in))[0];
  const std::span<float> values = result.mutable_values<float>();
  const int64_t cells = result.dim(2) * result.dim(3);
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t filter = i / cells % result.dim(1);
    float sum = values[i] * in[kFactor].values<float>()[filter] + in[kBias].values<float>()[filter];
    if (in.has(kCoarse)) {
      const int64_t width = result.dim(3);
      sum += in[kCoarse].values<float>()[i / width / 2 * (width / 2) + i % width / 2];
    }
    values[i] = activation(sum);
  }
  if (in.has(kResidual)) {
    result = Arithmetic(Arithmetic::Kind::add).evaluate({result, in[kResidual]})[0];
  }
  out[0] = pooled ? halving_pool().evaluate({result})[0] : result;
}

double FusedConv::flops(Operands in, const TensorType& /*out*/) const {
  const std::vector<Tensor> operands = plain_operands(in);
  return conv.flops(operands, conv.infer(operands)[0]);
}

}  // namespace oncelook::ops
