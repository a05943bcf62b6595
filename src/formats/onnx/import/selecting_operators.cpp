// The operators that choose among boxes, and control flow. They run only on known values, so in a
// network they begin its Ending.
#include <cmath>
#include <limits>

#include "base/error.h"
#include "formats/onnx/import/importer.h"
#include "geometry/overlap.h"
#include "ops/elementwise.h"
#include "ops/indexed.h"
#include "ops/lanes.h"

namespace oncelook::onnx {
namespace {

template <typename T>
T only_value(const Tensor& tensor) {
  if (tensor.size() != 1) {
    fail(ErrorCode::bad_model, "one number is needed, not {}", to_string(tensor.shape()));
  }
  return tensor.values<T>()[0];
}

template <typename T>
T number_or(const NodeReader& n, int index, T fallback) {
  const DType dtype = std::is_integral_v<T> ? DType::i64 : DType::f32;
  return n.has(index) ? only_value<T>(n.known(index, dtype)) : fallback;
}

ValueIds import_top_k(NodeReader& n) {
  n.ignore({"sorted"});
  const ValueId k = n.has(1) ? n[1] : n.b.ints({n.attribute<int64_t>("k", -1)});
  return n.b.apply(std::make_shared<ops::TopK>(n.configured(ops::TopK())), {n[0], k});
}

ValueId import_arg_max(NodeReader& n) {
  n.require("select_last_index", 0);
  const auto best = std::make_shared<ops::TopK>();
  best->axis = n.attribute<int64_t>("axis", 0);
  const ValueId positions = n.b.apply(best, {n[0], n.b.ints({1})})[1];
  return n.attribute<int64_t>("keepdims", 1) != 0 ? positions
                                                  : squeeze(n.b, positions, {best->axis});
}

ValueId import_non_zero(NodeReader& n) {
  ValueId x = n[0];
  if (n.b.dtype(x) == DType::f32) {
    x = n.b.sub(n.b.integer(1),
                n.b.apply(ops::Binary(ops::Binary::Kind::equal), {x, n.b.scalar(0)}));
  }
  return n.b.apply(ops::NonZero(), {x});
}

Box stored_box(const float* values, bool centred) {
  if (centred) return box_around(values[0], values[1], values[2], values[3]);
  return {std::min(values[0], values[2]), std::min(values[1], values[3]),
          std::max(values[0], values[2]), std::max(values[1], values[3])};
}

ValueId import_nms(NodeReader& n) {
  const Tensor boxes = n.known(0, DType::f32);
  const Tensor scores = n.known(1, DType::f32);
  if (scores.rank() != 3 || boxes.shape() != Shape{scores.dim(0), scores.dim(2), 4}) {
    fail(ErrorCode::bad_model, "the boxes {} and the scores {} do not belong together",
         to_string(boxes.shape()), to_string(scores.shape()));
  }
  const bool centred = n.attribute<int64_t>("center_point_box", 0) != 0;
  const auto limit = number_or<int64_t>(n, 2, 0);
  const float overlap = number_or(n, 3, 0.0F);
  const float least = number_or(n, 4, -std::numeric_limits<float>::infinity());
  const int64_t count = scores.dim(2);
  Shape selected;
  for (int64_t list = 0; list < scores.dim(0) * scores.dim(1); ++list) {
    const int64_t batch = list / scores.dim(1);
    const float* score = scores.values<float>().data() + list * count;
    Shape order;
    for (int64_t i = 0; i < count; ++i) {
      if (score[i] > least) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater{}, [&](int64_t i) { return score[i]; });
    std::vector<Box> kept;
    for (size_t rank = 0; rank < order.size() && std::ssize(kept) < limit; ++rank) {
      const Box box =
          stored_box(&boxes.values<float>()[(batch * count + order[rank]) * 4], centred);
      if (std::ranges::any_of(kept,
                              [&](const Box& better) { return iou(better, box) > overlap; })) {
        continue;
      }
      kept.push_back(box);
      selected.insert(selected.end(), {batch, list % scores.dim(1), order[rank]});
    }
  }
  return n.b.constant(Tensor::of({std::ssize(selected) / 3, 3}, selected));
}

const proto::GraphProto& body_of(NodeReader& n, std::string_view name) {
  const auto* found = n.find(name, Attribute::GRAPH);
  if (found == nullptr) fail(ErrorCode::bad_model, "its {} is missing", name);
  return found->g();
}

ValueIds import_if(NodeReader& n) {
  n.ignore({"then_branch", "else_branch"});
  const bool holds = only_value<int64_t>(n.known(0, DType::i64)) != 0;
  return n.importer.run(body_of(n, holds ? "then_branch" : "else_branch"), {});
}

// The body takes the count, the condition and the carried values. It gives the condition, the
// carried values, and then values to stack.
ValueIds import_loop(NodeReader& n) {
  const proto::GraphProto& body = body_of(n, "body");
  ValueIds carried;
  for (int index = 2; index < n.node.input_size(); ++index) carried.push_back(n[index]);
  const int64_t stack_count = body.output_size() - 1 - std::ssize(carried);
  if (stack_count < 0) fail(ErrorCode::bad_model, "its body has too few outputs");
  std::vector<ValueIds> stacks(stack_count);
  const int64_t trips = number_or(n, 0, std::numeric_limits<int64_t>::max());
  auto go_on = number_or<int64_t>(n, 1, 1);
  for (int64_t trip = 0; trip < trips && go_on != 0; ++trip) {
    carried.insert(carried.begin(), {n.b.integer(trip), n.b.integer(go_on)});
    const ValueIds results = n.importer.run(body, carried);
    if (n.has(1)) go_on = only_value<int64_t>(n.b.tensor(n.b.cast(results[0], DType::i64)));
    carried.assign(results.begin() + 1, results.end() - stack_count);
    for (int64_t i = 0; i < stack_count; ++i) {
      const ValueId item = results[1 + carried.size() + i];
      Shape shape = n.b.shape(item);
      shape.insert(shape.begin(), 1);
      stacks[i].push_back(n.b.reshape(item, shape));
    }
  }
  for (const ValueIds& stack : stacks) {
    carried.push_back(stack.empty() ? n.b.constant(Tensor::floats({})) : n.b.concat(stack, 0));
  }
  return carried;
}

}  // namespace

void add_selecting_operators(Registry& registry) {
  constexpr bool kNeedsValues = true;
  registry.add("TopK", import_top_k, kNeedsValues);
  registry.add("ArgMax", import_arg_max, kNeedsValues);
  registry.add("NonZero", import_non_zero, kNeedsValues);
  registry.add("NonMaxSuppression", import_nms, kNeedsValues);
  registry.add("If", import_if, kNeedsValues);
  registry.add("Loop", import_loop, kNeedsValues);
}

}  // namespace oncelook::onnx
