#include "cpu/conv/convolution.h"

#include <algorithm>

#include "ops/select.h"

namespace oncelook::cpu {

ConvLayer ConvLayer::with_filters(std::span<const int> picked) const {
  const Tensor indices = Tensor::ints({picked.begin(), picked.end()});
  ConvLayer part = *this;
  part.groups = 1;
  for (Tensor* tensor : {&part.weights, &part.factor, &part.bias}) {
    *tensor = ops::Gather().evaluate({*tensor, indices})[0];
  }
  return part;
}

Epilogue::Epilogue(const ConvLayer& layer)
    : bias_(layer.filters() + kCacheLine / sizeof(float)), rest_(layer.activation) {
  if (layer.activation.rising_slope() && !layer.adds_coarse) {
    slope_ = *layer.activation.rising_slope();
    rest_ = {};
  }
  std::ranges::copy(layer.bias.values<float>(), bias_.begin());
}

}  // namespace oncelook::cpu
