#include "passes/fuse.h"

#include <algorithm>
#include <map>
#include <optional>

#include "graph/rewriter.h"
#include "ops/activate.h"
#include "ops/arithmetic.h"
#include "ops/batch_norm.h"
#include "ops/fused_conv.h"
#include "ops/pool.h"

namespace oncelook {
namespace {

bool is_constant_or_absent(const Graph& graph, ValueId id) {
  return id == kAbsent || graph.value(id).is_constant();
}

bool has_constant_parameters(const Graph& graph, const Node& node) {
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](ValueId id) { return is_constant_or_absent(graph, id); });
}

// A convolution and the nodes that it has taken in so far.
class Chain {
 public:
  // `first` is a convolution, or a normalisation, which counts as a depthwise one.
  Chain(const Graph& graph, const Node& first)
      : graph_(graph), first_(first), result_(first.outputs[0]) {
    const int64_t filters = graph.shape(result_)[1];
    factor_.assign(filters, 1);
    bias_.assign(filters, 0);
    if (const auto* conv = first.as<ops::Conv>()) {
      op_.conv = *conv;
      weights_ = graph.value(first.inputs[1]).tensor;
      if (first.input(2) != kAbsent) {
        std::ranges::copy(graph.value(first.inputs[2]).tensor.values<float>(), bias_.begin());
      }
    } else {
      op_.conv.group = filters;
      weights_ = Tensor::of({filters, 1, 1, 1}, std::vector<float>(filters, 1));
      take_batch_norm(first);
    }
  }

  ValueId result() const { return result_; }

  // `next` must be the only reader of result().
  bool take(const Node& next) {
    if (op_.pooled || residual_ != kAbsent) return false;
    const bool linear = op_.activation.is_linear();
    const bool taken =
        (linear && (take_batch_norm(next) || take_affine(next) || take_activation(next))) ||
        take_residual(next) || take_pool(next);
    if (taken) result_ = next.outputs[0];
    return taken;
  }

  void emit(Rewriter& rewriter) const {
    Graph& target = rewriter.target();
    const auto constant = [&target](const std::vector<double>& values) {
      return target.add_constant(Tensor::floats({values.begin(), values.end()}));
    };
    const ValueIds inputs = {rewriter.map(first_.inputs[0]), target.add_constant(weights_),
                             constant(factor_), constant(bias_), rewriter.map(residual_)};
    rewriter.replace(result_, target.add(first_.name, op_, inputs));
  }

 private:
  void compose(size_t filter, double factor, double offset) {
    factor_[filter] *= factor;
    bias_[filter] = bias_[filter] * factor + offset;
  }

  ValueId other_input(const Node& node) const { return node.inputs[node.inputs[0] == result_]; }

  bool take_batch_norm(const Node& node) {
    const auto* norm = node.as<ops::BatchNorm>();
    if (norm == nullptr || !has_constant_parameters(graph_, node)) return false;
    const std::vector<Tensor> operands = graph_.operands(node);
    for (size_t filter = 0; filter < bias_.size(); ++filter) {
      const auto [factor, offset] = norm->affine(operands, static_cast<int64_t>(filter));
      compose(filter, factor, offset);
    }
    return true;
  }

  // A sum or product with a constant for each channel, or one for all.
  bool take_affine(const Node& node) {
    using Kind = ops::Arithmetic::Kind;
    const auto* arithmetic = node.as<ops::Arithmetic>();
    if (arithmetic == nullptr) return false;
    const bool adds = arithmetic->kind == Kind::add;
    const Value& other = graph_.value(other_input(node));
    const Shape& shape = graph_.shape(result_);
    if ((!adds && arithmetic->kind != Kind::multiply) || !other.is_constant() ||
        graph_.shape(node.outputs[0]) != shape) {
      return false;
    }
    const int64_t step = ops::broadcast_strides(other.shape(), shape)[1];
    if (other.tensor.size() != (step == 0 ? 1 : shape[1])) return false;
    for (size_t filter = 0; filter < bias_.size(); ++filter) {
      const float value = other.tensor.values<float>()[filter * step];
      compose(filter, adds ? 1 : value, adds ? value : 0);
    }
    return true;
  }

  bool take_activation(const Node& node) {
    const auto* activate = node.as<ops::Activate>();
    if (activate != nullptr) op_.activation = activate->activation;
    return activate != nullptr;
  }

  bool take_residual(const Node& node) {
    const auto* arithmetic = node.as<ops::Arithmetic>();
    if (arithmetic == nullptr || arithmetic->kind != ops::Arithmetic::Kind::add) return false;
    const Value& other = graph_.value(other_input(node));
    if (other.is_constant() || other.shape() != graph_.shape(result_)) return false;
    residual_ = other_input(node);
    return true;
  }

  bool take_pool(const Node& node) {
    const auto* pool = node.as<ops::Pool>();
    if (pool == nullptr || pool->kind != ops::Pool::Kind::max || op_.conv.group != 1 ||
        !op_.activation.rising_slope()) {
      return false;
    }
    const Shape& shape = graph_.shape(result_);
    const Window window = pool->resolved_window(shape);
    const auto halves = [&](const WindowAxis& axis, int index) {
      return axis.size == 2 && axis.stride == 2 && axis.dilation == 1 && axis.pad_before == 0 &&
             shape[index] == 2 * graph_.shape(node.outputs[0])[index];
    };
    op_.pooled = halves(window.y, 2) && halves(window.x, 3);
    return op_.pooled;
  }

  const Graph& graph_;
  const Node& first_;
  ops::FusedConv op_;
  Tensor weights_;
  std::vector<double> factor_;
  std::vector<double> bias_;
  ValueId residual_ = kAbsent;
  ValueId result_;
};

bool starts_chain(const Graph& graph, const Node& node) {
  return (node.as<ops::Conv>() != nullptr || node.as<ops::BatchNorm>() != nullptr) &&
         graph.shape(node.outputs[0]).size() == 4 && has_constant_parameters(graph, node);
}

}  // namespace

Graph fuse_convolutions(const Graph& graph) {
  std::vector<std::vector<int>> readers = graph.consumers();
  for (const ValueId id : graph.outputs()) readers[id].clear();

  Rewriter rewriter(graph);
  std::vector<bool> taken(graph.nodes().size());
  // A chain is emitted in the place of its last node, where its residual exists too.
  std::map<int, Chain> by_last_node;
  for (int index = 0; index < std::ssize(graph.nodes()); ++index) {
    const Node& node = graph.nodes()[index];
    if (!taken[index] && starts_chain(graph, node)) {
      Chain chain(graph, node);
      int last = index;
      while (readers[chain.result()].size() == 1) {
        const int next = readers[chain.result()][0];
        if (taken[next] || !chain.take(graph.nodes()[next])) break;
        taken[last = next] = true;
      }
      by_last_node.emplace(last, std::move(chain));
    } else if (!taken[index]) {
      rewriter.copy(node);
    }
    if (const auto ended = by_last_node.extract(index)) ended.mapped().emit(rewriter);
  }
  return rewriter.finish();
}

}  // namespace oncelook
