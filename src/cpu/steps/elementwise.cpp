#include "cpu/lowering.h"
#include "ops/activate.h"
#include "ops/arithmetic.h"

namespace oncelook::cpu {
namespace {

// One side of an arithmetic node: a map like the output, or one pixel that all cells share.
struct Term {
  ValueId id = kAbsent;
  std::vector<float> constant;

  static std::optional<Term> of(const Lowering& lowering, ValueId id, const Shape& out) {
    const Value& value = lowering.graph.value(id);
    if (lowering.layout.is_map(id)) {
      const bool suits = value.shape() == out || value.shape() == Shape{1, out[1], 1, 1};
      return suits ? std::optional(Term{id}) : std::nullopt;
    }
    const Shape strides = ops::broadcast_strides(value.shape(), out);
    if (!value.is_constant() || strides[2] != 0 || strides[3] != 0) return std::nullopt;
    Term term;
    for (int64_t channel = 0; channel < out[1]; ++channel) {
      term.constant.push_back(value.tensor.values<float>()[channel * strides[1]]);
    }
    return term;
  }

  Pixels pixels(const Frame& frame) const {
    if (id == kAbsent) return {const_cast<float*>(constant.data()), 0};
    const Map map = frame.map(id);
    return map.cells() == 1 ? Pixels{map.pixels.data, 0} : map.pixels;
  }
};

Combine combine_of(ops::Arithmetic::Kind kind) {
  using Kind = ops::Arithmetic::Kind;
  switch (kind) {
    case Kind::add:
      return Combine::add;
    case Kind::subtract:
      return Combine::subtract;
    case Kind::multiply:
      return Combine::multiply;
    case Kind::divide:
      return Combine::divide;
    case Kind::max:
      return Combine::max;
    case Kind::min:
      break;
  }
  return Combine::min;
}

}  // namespace

bool lower_elementwise(Lowering& lowering, const Node& node) {
  const ValueId output = node.outputs[0];
  const auto* activate = node.as<ops::Activate>();
  const auto* arithmetic = node.as<ops::Arithmetic>();
  if ((activate == nullptr && arithmetic == nullptr) || !lowering.layout.is_map(output))
    return false;
  const Shape& shape = lowering.graph.shape(output);
  const std::optional<Term> left = Term::of(lowering, node.inputs.front(), shape);
  const std::optional<Term> right = Term::of(lowering, node.inputs.back(), shape);
  if (!left || !right) return false;

  const auto add_step = [&](auto compute) {
    lowering.add(node, "element-wise", [=](Frame& frame) {
      const Map out = frame.map(output);
      frame.workers.run_ranges(
          out.cells(), out.channels * sizeof(float), [&](int first, int count, Worker& /*worker*/) {
            compute(left->pixels(frame).from(first), right->pixels(frame).from(first),
                    out.pixels.from(first), Extent{count, out.channels});
          });
    });
  };
  const ElementwiseKernels& kernels = elementwise_kernels();
  if (activate != nullptr) {
    add_step([&kernels, function = activate->activation](Pixels in, Pixels /*same*/, Pixels out,
                                                         Extent extent) {
      kernels.activate(function, in, {}, out, extent);
    });
  } else {
    add_step([&kernels, how = combine_of(arithmetic->kind)](Pixels a, Pixels b, Pixels out,
                                                            Extent extent) {
      kernels.combine(how, a, b, out, extent);
    });
  }
  return true;
}

}  // namespace oncelook::cpu
