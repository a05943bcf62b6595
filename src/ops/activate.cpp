#include "ops/activate.h"

namespace oncelook::ops {

std::string_view Activate::name() const {
  using Kind = Activation::Kind;
  switch (activation.kind) {
    case Kind::linear:
      return "Identity";
    case Kind::leaky:
      return "LeakyRelu";
    case Kind::clip:
      return "Clip";
    case Kind::sigmoid:
      return "Sigmoid";
    case Kind::silu:
      return "Swish";
    case Kind::mish:
      return "Mish";
    case Kind::tanh:
      return "Tanh";
    case Kind::elu:
      return "Elu";
    case Kind::hard_sigmoid:
      return "HardSigmoid";
    case Kind::hard_swish:
      return "HardSwish";
  }
  return {};
}

void Activate::attributes(AttributeVisitor& visit) {
  using Kind = Activation::Kind;
  const Kind kind = activation.kind;
  if (kind == Kind::clip) {
    visit("min", activation.alpha);
    visit("max", activation.beta);
  }
  if (kind == Kind::leaky || kind == Kind::elu || kind == Kind::hard_sigmoid) {
    visit("alpha", activation.alpha);
  }
  if (kind == Kind::hard_sigmoid) visit("beta", activation.beta);
}

void Activate::reference(Operands in, std::span<Tensor> out) const {
  std::ranges::transform(in[0].values<float>(), out[0].mutable_values<float>().begin(), activation);
}

}  // namespace oncelook::ops
