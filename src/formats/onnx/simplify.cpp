#include <cmath>
#include <unordered_set>

#include "formats/onnx/canonical.h"
#include "graph/rewriter.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/pool.h"
#include "ops/reorder.h"
#include "ops/select.h"
#include "ops/spread.h"

namespace oncelook::onnx {
namespace {

using ArithmeticKind = ops::Arithmetic::Kind;
using ActivationKind = Activation::Kind;

// Each rule looks at a node whose inputs are already in the new graph, and gives the value that
// stands for it, or kAbsent.
class Simplifier {
 public:
  explicit Simplifier(const Graph& source)
      : source_(source), rewriter_(source), graph_(rewriter_.target()), b_(graph_) {}

  Graph run() {
    std::vector<std::vector<int>> readers = source_.consumers();
    for (const ValueId id : source_.outputs()) readers[id].push_back(-1);
    for (const Node& node : source_.nodes()) {
      b_.set_name(node.name);
      const ValueId result = emit({node.name, node.op, rewriter_.map(node.inputs)});
      rewriter_.replace(node.outputs[0], result);
      if (readers[node.outputs[0]].size() > 1) shared_.insert({result, channels_first(result)});
    }
    return rewriter_.finish();
  }

 private:
  ValueId emit(const Node& node) {
    for (const auto rule :
         {&Simplifier::cancel_transposes, &Simplifier::sink_transposes, &Simplifier::drop_identity,
          &Simplifier::join_activation, &Simplifier::fold_into_conv, &Simplifier::fold_padding}) {
      if (const ValueId result = (this->*rule)(node); result != kAbsent) return result;
    }
    return b_.apply(node.op, node.inputs)[0];
  }

  ValueId cancel_transposes(const Node& node) {
    const auto* outer = node.as<ops::Transpose>();
    const Node* inner = made_by<ops::Transpose>(graph_, node.inputs[0]);
    if (!outer || !inner || outer->perm.empty() || inner->as<ops::Transpose>()->perm.empty()) {
      return kAbsent;
    }
    Shape perm;
    for (const int64_t axis : outer->perm) perm.push_back(inner->as<ops::Transpose>()->perm[axis]);
    return std::ranges::is_sorted(perm) ? inner->inputs[0] : b_.transpose(inner->inputs[0], perm);
  }

  // The map of which `id` is the channels-last form, or kAbsent.
  ValueId channels_first(ValueId id) const {
    const Node* node = made_by<ops::Transpose>(graph_, id);
    return node && node->as<ops::Transpose>()->perm == Shape{0, 2, 3, 1} ? node->inputs[0]
                                                                         : kAbsent;
  }

  // Does a channels-last operator on the maps, and transposes afterwards.
  ValueId sink_transposes(const Node& node) {
    const bool joins = node.as<ops::Arithmetic>() || node.as<ops::Concat>();
    if (!joins && !node.as<ops::Activate>() && !node.as<ops::Unary>() && !node.as<ops::Cast>() &&
        !node.as<ops::Slice>() && !node.as<ops::Pad>()) {
      return kAbsent;
    }
    Node sunk = node;
    const std::span data = std::span(sunk.inputs).first(joins ? node.inputs.size() : 1);
    const auto can_sink = [this](ValueId id) {
      return b_.is_constant(id) ? b_.rank(id) <= 4 : channels_first(id) != kAbsent;
    };
    const auto is_constant = [this](ValueId id) { return b_.is_constant(id); };
    if (!std::ranges::all_of(data, can_sink) || std::ranges::all_of(data, is_constant))
      return kAbsent;
    for (ValueId& id : data) {
      Shape shape = b_.shape(id);
      shape.insert(shape.begin(), 4 - shape.size(), 1);
      id = b_.is_constant(id) ? b_.transpose(b_.reshape(id, shape), {0, 3, 1, 2})
                              : channels_first(id);
    }
    const auto moved = [](int64_t axis) { return Shape{0, 2, 3, 1}[resolve_axis(axis, 4)]; };
    const std::vector<Tensor> in = graph_.operands(node);
    if (const auto* concat = node.as<ops::Concat>()) {
      return b_.transpose(b_.concat(sunk.inputs, moved(concat->axis)), {0, 2, 3, 1});
    }
    if (node.as<ops::Pad>())
      sunk.inputs[1] = b_.gather(node.inputs[1], 0, {0, 3, 1, 2, 4, 7, 5, 6});
    if (node.as<ops::Slice>()) {
      Shape axes = Operands(in).has(3) ? Operands(in).known_ints(3) : Shape{0, 1, 2, 3};
      axes.resize(in[1].size());
      std::ranges::transform(axes, axes.begin(), moved);
      sunk.inputs.resize(5, kAbsent);
      sunk.inputs[3] = b_.ints(axes);
    }
    return b_.transpose(emit(sunk), {0, 2, 3, 1});
  }

  bool is_near(ValueId id, float value) const {
    const std::optional<float> found = uniform_value(graph_, id);
    // Wide enough for a sixth in float16.
    return found && b_.tensor(id).size() == 1 && std::fabs(*found - value) < 5e-5F;
  }

  // The inputs of a commutative node in both orders, those of another in one, or none if the node
  // is not Arithmetic of this kind.
  static std::vector<std::pair<ValueId, ValueId>> orders(const Node* node, ArithmeticKind kind) {
    const auto* op = node != nullptr ? node->as<ops::Arithmetic>() : nullptr;
    if (op == nullptr || op->kind != kind) return {};
    const std::pair inputs{node->inputs[0], node->inputs[1]};
    if (kind == ArithmeticKind::subtract || kind == ArithmeticKind::divide) return {inputs};
    return {inputs, {inputs.second, inputs.first}};
  }

  ValueId drop_identity(const Node& node) {
    if (const auto* cast = node.as<ops::Cast>()) {
      // An input of bytes is already whole numbers in floats.
      const Node* before = made_by<ops::Cast>(graph_, node.inputs[0]);
      const bool undoes =
          before && cast->to == DType::f32 && before->inputs[0] == graph_.inputs()[0];
      return undoes ? before->inputs[0] : kAbsent;
    }
    const auto* op = node.as<ops::Arithmetic>();
    if (op == nullptr || op->kind == ArithmeticKind::max || op->kind == ArithmeticKind::min) {
      return kAbsent;
    }
    const bool scales = op->kind == ArithmeticKind::multiply || op->kind == ArithmeticKind::divide;
    for (const auto& [x, other] : orders(&node, op->kind)) {
      if (uniform_value(graph_, other) == (scales ? 1.0F : 0.0F) &&
          ops::broadcast_shape(b_.shape(x), b_.shape(other)) == b_.shape(x)) {
        return x;
      }
    }
    return kAbsent;
  }

  // These give the x of the expression that `id` is, or kAbsent.
  ValueId activated(ValueId id, Activation function) const {
    const Node* node = made_by<ops::Activate>(graph_, id);
    if (node == nullptr) return kAbsent;
    const Activation& found = node->as<ops::Activate>()->activation;
    const bool same = found.kind == function.kind && found.beta == function.beta &&
                      std::fabs(found.alpha - function.alpha) < 5e-5F;
    return same ? node->inputs[0] : kAbsent;
  }
  ValueId unary(ValueId id, ops::Unary::Kind kind) const {
    const Node* node = made_by<ops::Unary>(graph_, id, kind);
    return node != nullptr ? node->inputs[0] : kAbsent;
  }
  ValueId with_number(const Node* node, ArithmeticKind kind, float number) const {
    for (const auto& [x, other] : orders(node, kind)) {
      if (is_near(other, number)) return x;
    }
    return kAbsent;
  }
  ValueId softplus(ValueId id) const {
    const Node* sum = graph_.producer(unary(id, ops::Unary::Kind::log));
    const ValueId spelt = unary(with_number(sum, ArithmeticKind::add, 1), ops::Unary::Kind::exp);
    return spelt != kAbsent ? spelt : unary(id, ops::Unary::Kind::softplus);
  }
  ValueId shifted_relu6(ValueId id) const {
    const Node* sum = graph_.producer(activated(id, {ActivationKind::clip, 0, 6}));
    return with_number(sum, ArithmeticKind::add, 3);
  }

  ValueId join_activation(const Node& node) {
    constexpr Activation kHardSigmoid{ActivationKind::hard_sigmoid, 1.0F / 6, 0.5F};
    for (const auto& [x, gate] : orders(&node, ArithmeticKind::multiply)) {
      if (activated(gate, {ActivationKind::sigmoid}) == x)
        return b_.activate({ActivationKind::silu}, x);
      if (activated(gate, kHardSigmoid) == x) return b_.activate({ActivationKind::hard_swish}, x);
      if (softplus(activated(gate, {ActivationKind::tanh})) == x) {
        return b_.activate({ActivationKind::mish}, x);
      }
    }
    for (const auto& [x, scaled] : orders(&node, ArithmeticKind::max)) {
      for (const auto& [same, factor] : orders(graph_.producer(scaled), ArithmeticKind::multiply)) {
        const float slope = uniform_value(graph_, factor).value_or(2);
        if (same == x && slope <= 1 && b_.shape(scaled) == b_.shape(x)) {
          return b_.activate({ActivationKind::leaky, slope}, x);
        }
      }
    }
    const ValueId sixth = std::max(with_number(&node, ArithmeticKind::divide, 6),
                                   with_number(&node, ArithmeticKind::multiply, 1.0F / 6));
    if (const ValueId x = shifted_relu6(sixth); x != kAbsent) return b_.activate(kHardSigmoid, x);
    for (const auto& [x, gate] : orders(graph_.producer(sixth), ArithmeticKind::multiply)) {
      if (shifted_relu6(gate) == x) return b_.activate({ActivationKind::hard_swish}, x);
    }
    return kAbsent;
  }

  ValueId fold_into_conv(const Node& node) {
    for (const ArithmeticKind kind : {ArithmeticKind::add, ArithmeticKind::multiply}) {
      for (const auto& [x, other] : orders(&node, kind)) {
        const Node* found = made_by<ops::Conv>(graph_, x);
        if (found == nullptr || shared_.contains(x) || !b_.is_constant(other)) continue;
        const Node conv = *found;
        const int64_t filters = b_.shape(x)[1];
        const Shape per_filter{1, filters, 1, 1};
        if (ops::broadcast_shape(b_.shape(other), per_filter) != per_filter) continue;
        const ValueId change =
            b_.reshape(b_.apply(ops::Expand(), {other, b_.ints(per_filter)}), {-1});
        ValueId weights = conv.inputs[1];
        ValueId bias = conv.input(2);
        if (kind == ArithmeticKind::add) {
          bias = bias == kAbsent ? change : b_.add(bias, change);
        } else {
          weights = b_.mul(weights, b_.reshape(change, {filters, 1, 1, 1}));
          if (bias != kAbsent) bias = b_.mul(bias, change);
        }
        b_.set_name(conv.name);
        return b_.apply(conv.op, {conv.inputs[0], weights, bias})[0];
      }
    }
    return kAbsent;
  }

  ValueId fold_padding(const Node& node) {
    const Node* pad = made_by<ops::Pad>(graph_, node.inputs[0]);
    const auto* conv = node.as<ops::Conv>();
    const auto* pool = node.as<ops::Pool>();
    if (pad == nullptr || (conv == nullptr && pool == nullptr)) return kAbsent;
    const Shape pads = Operands(graph_.operands(*pad)).known_ints(1);
    const float fill = uniform_value(graph_, pad->input(2)).value_or(NAN);
    ops::WindowAttributes window = conv != nullptr ? conv->window : pool->window;
    if (window.auto_pad == "VALID") window.auto_pad = "NOTSET";
    if (window.auto_pad != "NOTSET" || pads[0] + pads[1] + pads[4] + pads[5] != 0) return kAbsent;
    const Shape own = window.pads;
    window.pads = {own[0] + pads[2], own[1] + pads[3], own[2] + pads[6], own[3] + pads[7]};
    ValueIds inputs = node.inputs;
    inputs[0] = pad->inputs[0];
    if (conv != nullptr) {
      ops::Conv wider = *conv;
      wider.window = window;
      return fill == 0 ? b_.apply(wider, inputs) : kAbsent;
    }
    // A pool skips its own padding, so zeros are the same only where they cannot win or are
    // counted.
    const bool never_wins =
        fill < -1e30F || (fill == 0 && activated(inputs[0], {ActivationKind::leaky, 0}) != kAbsent);
    const bool counted = fill == 0 && (pool->count_include_pad != 0 || own == Shape{0, 0, 0, 0});
    if (pool->ceil_mode != 0 || !(pool->kind == ops::Pool::Kind::max ? never_wins : counted) ||
        std::ranges::max(window.pads) >= std::ranges::min(window.kernel_shape)) {
      return kAbsent;
    }
    ops::Pool wider(pool->kind, window);
    wider.count_include_pad = pool->kind == ops::Pool::Kind::average ? 1 : 0;
    return b_.apply(wider, inputs);
  }

  const Graph& source_;
  Rewriter rewriter_;
  Graph& graph_;
  Builder b_;
  // Values with several readers. Folding into their convolution would run it twice.
  std::unordered_set<ValueId> shared_;
};

}  // namespace

Graph simplify(const Graph& graph) {
  return Simplifier(graph).run();
}

}  // namespace oncelook::onnx
