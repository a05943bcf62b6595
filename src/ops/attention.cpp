#include "ops/attention.h"

#include <cmath>

#include "base/error.h"

namespace oncelook::ops {

void MapAttention::attributes(AttributeVisitor& visit) {
  visit("heads", heads);
  visit("areas", areas);
  visit("scale", scale);
}

TensorTypes MapAttention::infer(Operands in) const {
  const Shape& queries = in.floats(0, 4).shape();
  const Shape& values = in.floats(2, 4).shape();
  if (in.floats(1, 4).shape() != queries || in[0].size() == 0 || in[2].size() == 0 ||
      values != Shape{queries[0], values[1], queries[2], queries[3]} || heads < 1 || areas < 1 ||
      queries[1] % heads != 0 || values[1] % heads != 0 || values[2] * values[3] % areas != 0) {
    fail(ErrorCode::bad_model, "queries {}, keys {} and values {} do not make {} heads in {} areas",
         to_string(queries), to_string(in[1].shape()), to_string(values), heads, areas);
  }
  return {in[2].type()};
}

void MapAttention::reference(Operands in, std::span<Tensor> out) const {
  const int64_t cells = in[0].dim(2) * in[0].dim(3);
  const int64_t run = cells / areas;
  const int64_t key_depth = in[0].dim(1) / heads;
  const int64_t value_depth = in[2].dim(1) / heads;
  std::vector<double> weights(run);
  for (int64_t head = 0; head < in[0].dim(0) * heads; ++head) {
    const float* queries = in[0].values<float>().data() + head * key_depth * cells;
    const float* keys = in[1].values<float>().data() + head * key_depth * cells;
    const float* values = in[2].values<float>().data() + head * value_depth * cells;
    float* result = out[0].mutable_values<float>().data() + head * value_depth * cells;
    for (int64_t cell = 0; cell < cells; ++cell) {
      const int64_t first = cell / run * run;
      for (int64_t other = 0; other < run; ++other) {
        double sum = 0;
        for (int64_t d = 0; d < key_depth; ++d) {
          sum += double{queries[d * cells + cell]} * keys[d * cells + first + other];
        }
        weights[other] = sum * scale;
      }
      const double largest = std::ranges::max(weights);
      double total = 0;
      for (double& weight : weights) total += weight = std::exp(weight - largest);
      for (int64_t d = 0; d < value_depth; ++d) {
        double sum = 0;
        for (int64_t other = 0; other < run; ++other) {
          sum += weights[other] * values[d * cells + first + other];
        }
        result[d * cells + cell] = static_cast<float>(sum / total);
      }
    }
  }
}

double MapAttention::flops(Operands in, const TensorType& /*out*/) const {
  const int64_t run = in[0].dim(2) * in[0].dim(3) / areas;
  return 2.0 * static_cast<double>(in[0].size() + in[2].size()) * static_cast<double>(run);
}

}  // namespace oncelook::ops
