// Constants, shapes, and the operators that only move elements.
#include <numeric>

#include "base/error.h"
#include "formats/onnx/import/importer.h"
#include "formats/onnx/import/stored_tensor.h"
#include "ops/indexed.h"
#include "ops/reorder.h"
#include "ops/select.h"
#include "ops/spread.h"

namespace oncelook::onnx {
namespace {

Shape required_list(NodeReader& n, std::string_view name, int index) {
  std::optional<Shape> list = n.list(name, index);
  if (!list) fail(ErrorCode::bad_model, "its {} are missing", name);
  return std::move(*list);
}

ValueId import_constant(NodeReader& n) {
  if (const auto* found = n.find("value", Attribute::TENSOR)) {
    return n.b.constant(read_tensor(found->t(), n.importer.folder()));
  }
  if (const auto* found = n.find("value_int", Attribute::INT)) return n.b.integer(found->i());
  if (const auto* found = n.find("value_float", Attribute::FLOAT)) return n.b.scalar(found->f());
  if (const std::optional<Shape> list = n.list("value_ints", 0)) return n.b.ints(*list);
  return n.b.constant(Tensor::floats(n.attribute("value_floats", std::vector<float>{})));
}

ValueId import_constant_of_shape(NodeReader& n) {
  const auto* given = n.find("value", Attribute::TENSOR);
  const ValueId value =
      given == nullptr ? n.b.scalar(0) : n.b.constant(read_tensor(given->t(), n.importer.folder()));
  return n.b.apply(ops::Expand(), {n.b.reshape(value, {}), n[0]});
}

ValueId import_shape(NodeReader& n) {
  return n.b.slice(n.b.ints(n.b.shape(n[0])), 0, n.attribute<int64_t>("start", 0),
                   n.attribute<int64_t>("end", n.b.rank(n[0])));
}

ValueId import_squeeze(NodeReader& n) {
  if (const std::optional<Shape> axes = n.list("axes", 1)) return squeeze(n.b, n[0], *axes);
  Shape shape = n.b.shape(n[0]);
  std::erase(shape, 1);
  return n.b.reshape(n[0], shape);
}

ValueId import_unsqueeze(NodeReader& n) {
  Shape shape = n.b.shape(n[0]);
  Shape axes = required_list(n, "axes", 1);
  const auto rank = static_cast<int>(shape.size() + axes.size());
  for (int64_t& axis : axes) axis = resolve_axis(axis, rank);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) fail(ErrorCode::bad_model, "an axis repeats");
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return n.b.reshape(n[0], shape);
}

ValueId import_flatten(NodeReader& n) {
  const Shape shape = n.b.shape(n[0]);
  const auto axis = n.attribute<int64_t>("axis", 1);
  const int rank = n.b.rank(n[0]);
  const auto cut = shape.begin() + (axis == rank ? rank : resolve_axis(axis, rank));
  return n.b.reshape(n[0],
                     {element_count({shape.begin(), cut}), element_count({cut, shape.end()})});
}

ValueId import_slice(NodeReader& n) {
  if (n.has(1)) return n.b.apply(ops::Slice(), n.inputs());
  const std::optional<Shape> axes = n.list("axes", 3);
  return n.b.apply(ops::Slice(),
                   {n[0], n.b.ints(required_list(n, "starts", 1)),
                    n.b.ints(required_list(n, "ends", 2)), axes ? n.b.ints(*axes) : kAbsent});
}

ValueIds import_split(NodeReader& n) {
  const int axis = resolve_axis(n.attribute<int64_t>("axis", 0), n.b.rank(n[0]));
  const int64_t extent = n.b.shape(n[0])[axis];
  const int64_t count = n.node.output_size();
  n.require("num_outputs", count);
  const std::optional<Shape> given = n.list("split", 1);
  ValueIds parts;
  int64_t start = 0;
  for (int64_t i = 0; i < count && (!given || std::ssize(*given) == count); ++i) {
    const int64_t length =
        given ? (*given)[i] : std::min((extent + count - 1) / count, extent - start);
    if (length < 0 || length > extent - start) break;
    parts.push_back(n.b.slice(n[0], axis, start, start + length));
    start += length;
  }
  if (start != extent || std::ssize(parts) != count) {
    fail(ErrorCode::bad_model, "an axis of {} cannot be split into {} parts of {}", extent, count,
         to_string(given.value_or(Shape{})));
  }
  return parts;
}

ValueId import_tile(NodeReader& n) {
  const Shape shape = n.b.shape(n[0]);
  const Shape repeats = required_list(n, "repeats", 1);
  if (repeats.size() != shape.size()) fail(ErrorCode::bad_model, "each axis needs a count");
  Shape single;
  Shape spread;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    single.insert(single.end(), {1, shape[axis]});
    spread.insert(spread.end(), {repeats[axis], shape[axis]});
  }
  const ValueId copies = n.b.apply(ops::Expand(), {n.b.reshape(n[0], single), n.b.ints(spread)});
  Shape tiled;
  std::ranges::transform(shape, repeats, std::back_inserter(tiled), std::multiplies{});
  return n.b.reshape(copies, tiled);
}

ValueId repeat_edges(Builder& b, ValueId x, const Shape& pads) {
  const Shape from = b.shape(x);
  const Shape to = ops::Pad().infer(std::vector{b.tensor(x), Tensor::ints(pads)})[0].shape;
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    if (from[axis] == 0 || to[axis] > 3 * from[axis])
      fail(ErrorCode::unsupported, "the pads are wider than the tensor");
    Shape picks(to[axis]);
    for (int64_t i = 0; i < to[axis]; ++i)
      picks[i] = std::clamp<int64_t>(i - pads[axis], 0, from[axis] - 1);
    x = b.gather(x, axis, picks);
  }
  return x;
}

ValueId import_pad(NodeReader& n) {
  Shape pads = required_list(n, "pads", 1);
  if (const std::optional<Shape> axes = n.list("axes", 3)) {
    if (pads.size() != 2 * axes->size()) fail(ErrorCode::bad_model, "each axis needs two pads");
    const int rank = n.b.rank(n[0]);
    Shape all(2 * static_cast<size_t>(rank));
    for (size_t i = 0; i < pads.size(); ++i) {
      all[resolve_axis((*axes)[i % axes->size()], rank) + (i < axes->size() ? 0 : rank)] = pads[i];
    }
    pads = all;
  }
  const ValueId value = n.has(2) ? n[2] : n.b.scalar(n.attribute("value", 0.0F));
  if (n.attribute<std::string>("mode", "") == "edge") return repeat_edges(n.b, n[0], pads);
  n.require("mode", "constant");
  return n.b.apply(ops::Pad(), {n[0], n.b.ints(pads), n.b.cast(value, n.b.dtype(n[0]))});
}

}  // namespace

ValueId squeeze(Builder& b, ValueId x, const Shape& axes) {
  Shape shape = b.shape(x);
  for (const int64_t axis : axes) {
    if (std::exchange(shape[resolve_axis(axis, b.rank(x))], -1) != 1) {
      fail(ErrorCode::bad_model, "axis {} of {} cannot be dropped", axis, to_string(b.shape(x)));
    }
  }
  std::erase(shape, -1);
  return b.reshape(x, shape);
}

void add_shape_operators(Registry& registry) {
  registry.add("Constant", import_constant);
  registry.add("ConstantOfShape", import_constant_of_shape);
  registry.add("Shape", import_shape);
  registry.add("Size", [](NodeReader& n) { return n.b.integer(n.b.tensor(n[0]).size()); });
  registry.add(ops::Range());
  registry.add("Identity", [](NodeReader& n) { return n[0]; });
  registry.add("Dropout", [](NodeReader& n) {
    n.ignore({"ratio", "seed", "is_test"});
    if (n.has(2) && std::ranges::count(n.known(2, DType::i64).values<int64_t>(), 1) > 0) {
      fail(ErrorCode::unsupported, "it is set to train. Export the model in evaluation mode");
    }
    return n[0];
  });
  registry.add(ops::Reshape());
  registry.add("Squeeze", import_squeeze);
  registry.add("Unsqueeze", import_unsqueeze);
  registry.add("Flatten", import_flatten);
  registry.add(ops::Transpose());
  registry.add(ops::Concat());
  registry.add("Slice", import_slice);
  registry.add("Split", import_split);
  registry.add(ops::Expand());
  registry.add("Tile", import_tile);
  registry.add("Pad", import_pad);
  registry.add(ops::Gather());
  registry.add(ops::GatherElements());
  registry.add("GatherND", [](NodeReader& n) {
    n.require("batch_dims", 0);
    return n.b.apply(ops::GatherNd(), n.inputs());
  });
  registry.add("ScatterND", [](NodeReader& n) {
    n.require("reduction", "none");
    return n.b.apply(ops::ScatterNd(), n.inputs());
  });
}

}  // namespace oncelook::onnx
