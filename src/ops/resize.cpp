#include "ops/resize.h"

#include <cmath>

#include "base/error.h"

namespace oncelook::ops {
namespace {

struct Scaling {
  int64_t input;
  int64_t output;
  float scale;
};

Scaling scaling_along(Operands in, int axis) {
  const int64_t input = in[0].dim(axis);
  const bool by_size = in.has(3) && in[3].size() > 0;
  if (in[by_size ? 3 : 2].size() != 4) fail(ErrorCode::bad_model, "4 scales or sizes are needed");
  if (by_size) {
    const int64_t output = in.known_ints(3)[axis];
    return {input, output, static_cast<float>(output) / static_cast<float>(input)};
  }
  const float scale = in.known(2, DType::f32).values<float>()[axis];
  const float output = static_cast<float>(input) * scale;
  if (!(output >= 1 && output <= kMaxTensorElements)) {
    fail(ErrorCode::bad_model, "the scale {} leaves no usable size for an axis of {}", scale,
         input);
  }
  return {input, static_cast<int64_t>(output), scale};
}

float source_coordinate(std::string_view mode, int64_t cell, const Scaling& scaling) {
  const auto position = static_cast<float>(cell);
  if (mode == "asymmetric") return position / scaling.scale;
  if (mode == "tf_half_pixel_for_nn") return (position + 0.5F) / scaling.scale;
  if (mode == "half_pixel" || mode == "pytorch_half_pixel") {
    if (mode != "half_pixel" && scaling.output == 1) return 0;
    return (position + 0.5F) / scaling.scale - 0.5F;
  }
  if (mode == "align_corners") {
    return position * static_cast<float>(scaling.input - 1) /
           static_cast<float>(std::max<int64_t>(scaling.output - 1, 1));
  }
  fail(ErrorCode::unsupported, "coordinate_transformation_mode \"{}\" is not implemented", mode);
}

float nearest_cell(std::string_view mode, float coordinate) {
  if (mode == "floor") return std::floor(coordinate);
  if (mode == "ceil") return std::ceil(coordinate);
  if (mode == "round_prefer_floor") return std::ceil(coordinate - 0.5F);
  if (mode == "round_prefer_ceil") return std::floor(coordinate + 0.5F);
  fail(ErrorCode::unsupported, "nearest_mode \"{}\" is not implemented", mode);
}

}  // namespace

Resize Resize::repeating() {
  Resize resize;
  resize.coordinate_transformation_mode = "asymmetric";
  resize.nearest_mode = "floor";
  return resize;
}

void Resize::attributes(AttributeVisitor& visit) {
  visit("mode", mode);
  visit("coordinate_transformation_mode", coordinate_transformation_mode);
  visit("nearest_mode", nearest_mode);
}

TensorTypes Resize::infer(Operands in) const {
  const Tensor& x = in.floats(0, 4);
  if (mode != "nearest" && mode != "linear") {
    fail(ErrorCode::unsupported, "mode \"{}\" is not implemented; nearest and linear are", mode);
  }
  Shape shape;
  for (int axis = 0; axis < 4; ++axis) shape.push_back(scaling_along(in, axis).output);
  if (x.size() == 0 || shape[0] != x.dim(0) || shape[1] != x.dim(1)) {
    fail(ErrorCode::unsupported, "only height and width can be resized, not {} to {}",
         to_string(x.shape()), to_string(shape));
  }
  // Refuses unknown modes now rather than at the first picture.
  nearest_cell(nearest_mode, source_coordinate(coordinate_transformation_mode, 0, {1, 1, 1}));
  return {{DType::f32, shape}};
}

std::vector<Resize::Tap> Resize::taps(Operands in, int axis) const {
  const Scaling scaling = scaling_along(in, axis);
  const auto last = static_cast<int>(scaling.input - 1);
  std::vector<Tap> result;
  for (int64_t cell = 0; cell < scaling.output; ++cell) {
    float source = source_coordinate(coordinate_transformation_mode, cell, scaling);
    if (mode == "nearest") source = nearest_cell(nearest_mode, source);
    source = std::clamp(source, 0.0F, static_cast<float>(last));
    const int low = std::min(static_cast<int>(source), last);
    result.push_back({low, std::min(low + 1, last), source - static_cast<float>(low)});
  }
  return result;
}

void Resize::reference(Operands in, std::span<Tensor> out) const {
  const std::vector<Tap> rows = taps(in, 2);
  const std::vector<Tap> columns = taps(in, 3);
  const int64_t width = in[0].dim(3);
  const auto blend = [](const Tap& tap, const auto& at) {
    return tap.weight == 0 ? at(tap.low) : std::lerp(at(tap.low), at(tap.high), tap.weight);
  };
  float* next = out[0].mutable_values<float>().data();
  for (int64_t map = 0; map < in[0].dim(0) * in[0].dim(1); ++map) {
    const float* cells = in[0].values<float>().data() + map * in[0].dim(2) * width;
    for (const Tap& row : rows) {
      for (const Tap& column : columns) {
        *next++ = blend(
            row, [&](int y) { return blend(column, [&](int x) { return cells[y * width + x]; }); });
      }
    }
  }
}

}  // namespace oncelook::ops
