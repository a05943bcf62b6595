#include "ops/conv.h"

#include "base/error.h"

namespace oncelook::ops {
namespace {

// The sum of `kernel`, which is [channels][height][width], times the patch of one output cell.
double patch_product(const float* maps, const Shape& input, int64_t channels, const float* kernel,
                     const Window& window, int out_y, int out_x) {
  const int64_t height = input[2];
  const int64_t width = input[3];
  const int64_t taps = window.taps();
  double sum = 0;
  for (int i = 0; i < window.y.size; ++i) {
    for (int j = 0; j < window.x.size; ++j) {
      const int y = window.y.source(out_y, i);
      const int x = window.x.source(out_x, j);
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      const float* cell = maps + y * width + x;
      const float* weight = kernel + i * window.x.size + j;
      for (int64_t c = 0; c < channels; ++c) {
        sum += double{cell[c * height * width]} * weight[c * taps];
      }
    }
  }
  return sum;
}

// Sets each cell of an N, C, H, W tensor to value(n, c, y, x).
template <typename CellValue>
void fill_maps(Tensor& out, const CellValue& value) {
  float* next = out.mutable_values<float>().data();
  for (int64_t n = 0; n < out.dim(0); ++n) {
    for (int64_t c = 0; c < out.dim(1); ++c) {
      for (int y = 0; y < out.dim(2); ++y) {
        for (int x = 0; x < out.dim(3); ++x) *next++ = static_cast<float>(value(n, c, y, x));
      }
    }
  }
}

double product_flops(const TensorType& out, int64_t depth) {
  return 2.0 * static_cast<double>(element_count(out.shape)) * static_cast<double>(depth);
}

}  // namespace

void Conv::attributes(AttributeVisitor& visit) {
  window.visit(visit);
  visit("group", group);
}

Window Conv::resolved_window(Operands in) const {
  return window.resolve(in[0].shape(), {in[1].dim(2), in[1].dim(3)});
}

TensorTypes Conv::infer(Operands in) const {
  const Tensor& x = in.floats(0, 4);
  const Tensor& weights = in.floats(1, 4);
  const int64_t filters = weights.dim(0);
  if (group < 1 || group > filters || filters % group != 0 || weights.dim(1) * group != x.dim(1)) {
    fail(ErrorCode::bad_model, "weights of {} in {} groups do not fit the input {}",
         to_string(weights.shape()), group, to_string(x.shape()));
  }
  if (in.has(2) && in.floats(2, 1).size() != filters) {
    fail(ErrorCode::bad_model, "{} filters need as many biases, not {}", filters, in[2].size());
  }
  return {{DType::f32, slid_shape(x.shape(), filters, resolved_window(in))}};
}

void Conv::reference(Operands in, std::span<Tensor> out) const {
  const Window slide = resolved_window(in);
  const Shape& input = in[0].shape();
  const int64_t channels = in[1].dim(1);
  const int64_t group_filters = in[1].dim(0) / group;
  const float* maps = in[0].values<float>().data();
  const float* weights = in[1].values<float>().data();
  const float* bias = in.has(2) ? in[2].values<float>().data() : nullptr;
  fill_maps(out[0], [&](int64_t n, int64_t filter, int y, int x) {
    const int64_t first_map = n * input[1] + filter / group_filters * channels;
    return patch_product(maps + first_map * input[2] * input[3], input, channels,
                         weights + filter * channels * slide.taps(), slide, y, x) +
           (bias != nullptr ? bias[filter] : 0);
  });
}

double Conv::flops(Operands in, const TensorType& out) const {
  return product_flops(out, in[1].size() / in[1].dim(0));
}

Window LocalConv::resolved_window(Operands in) const {
  return window.resolve(in[0].shape(), {in[1].dim(3), in[1].dim(4)});
}

TensorTypes LocalConv::infer(Operands in) const {
  const Tensor& x = in.floats(0, 4);
  const Tensor& weights = in.floats(1, 5);
  const Shape shape = slid_shape(x.shape(), weights.dim(1), resolved_window(in));
  if (weights.size() == 0 || weights.dim(0) != shape[2] * shape[3] || weights.dim(2) != x.dim(1)) {
    fail(ErrorCode::bad_model, "weights of {} do not fit the input {}", to_string(weights.shape()),
         to_string(x.shape()));
  }
  return {{DType::f32, shape}};
}

void LocalConv::reference(Operands in, std::span<Tensor> out) const {
  const Window slide = resolved_window(in);
  const Shape& input = in[0].shape();
  const Shape& output = out[0].shape();
  const float* maps = in[0].values<float>().data();
  const float* weights = in[1].values<float>().data();
  fill_maps(out[0], [&](int64_t n, int64_t filter, int y, int x) {
    const int64_t kernel = (y * output[3] + x) * output[1] + filter;
    return patch_product(maps + n * input[1] * input[2] * input[3], input, input[1],
                         weights + kernel * input[1] * slide.taps(), slide, y, x);
  });
}

double LocalConv::flops(Operands in, const TensorType& out) const {
  return product_flops(out, in[1].dim(2) * in[1].dim(3) * in[1].dim(4));
}

}  // namespace oncelook::ops
