#include "ops/lanes.h"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"

namespace oncelook::ops {
namespace {

// Calls visit(lane, store) with a copy of each lane of `from`. store(to, i, value) sets element i
// of the same lane of a tensor that differs from `from` only in the length of that axis.
template <typename T, typename Visit>
void for_each_lane(const Tensor& from, int axis, const Visit& visit) {
  const int64_t stride = row_major_strides(from.shape())[axis];
  const int64_t blocks = element_count({from.shape().begin(), from.shape().begin() + axis});
  std::vector<T> lane(from.dim(axis));
  for (int64_t block = 0; block < blocks; ++block) {
    for (int64_t offset = 0; offset < stride; ++offset) {
      const T* first = from.values<T>().data() + block * from.dim(axis) * stride + offset;
      for (size_t i = 0; i < lane.size(); ++i) lane[i] = first[i * stride];
      visit(lane, [&]<typename Stored>(Tensor& to, int64_t i, Stored value) {
        to.mutable_values<Stored>()[(block * to.dim(axis) + i) * stride + offset] = value;
      });
    }
  }
}

template <typename T>
T reduce_lane(Reduce::Kind kind, const std::vector<T>& lane) {
  using Limits = std::numeric_limits<T>;
  constexpr T kTop = Limits::has_infinity ? Limits::infinity() : Limits::max();
  constexpr T kBottom = Limits::has_infinity ? -kTop : Limits::lowest();
  if (kind == Reduce::Kind::max) return lane.empty() ? kBottom : std::ranges::max(lane);
  if (kind == Reduce::Kind::min) return lane.empty() ? kTop : std::ranges::min(lane);
  // Unsigned integers wrap where signed ones would be undefined.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  const bool multiplies = kind == Reduce::Kind::product;
  Wide total = multiplies ? 1 : 0;
  for (const T value : lane) {
    total = multiplies ? total * static_cast<Wide>(value) : total + static_cast<Wide>(value);
  }
  const auto result = static_cast<T>(total);
  return kind != Reduce::Kind::mean || lane.empty() ? result : result / static_cast<T>(lane.size());
}

}  // namespace

TensorTypes Softmax::infer(Operands in) const {
  resolve_axis(axis, in[0].rank());
  return {in.floats(0).type()};
}

void Softmax::reference(Operands in, std::span<Tensor> out) const {
  const int along = resolve_axis(axis, in[0].rank());
  for_each_lane<float>(in[0], along, [&](std::vector<float>& lane, const auto& store) {
    const float largest = reduce_lane(Reduce::Kind::max, lane);
    for (float& value : lane) value = std::exp(value - largest);
    const float total = reduce_lane(Reduce::Kind::sum, lane);
    for (int64_t i = 0; i < std::ssize(lane); ++i) store(out[0], i, lane[i] / total);
  });
}

std::string_view Reduce::name() const {
  constexpr std::array kNames{"ReduceMax", "ReduceMin", "ReduceSum", "ReduceMean", "ReduceProd"};
  return kNames[static_cast<size_t>(kind)];
}

int Reduce::axis(Operands in) {
  const Shape axes = in.known_ints(1);
  if (axes.size() != 1) fail(ErrorCode::bad_model, "one axis is needed, not {}", axes.size());
  return resolve_axis(axes[0], in[0].rank());
}

TensorTypes Reduce::infer(Operands in) const {
  TensorType type = in[0].type();
  type.shape[axis(in)] = 1;
  return {type};
}

void Reduce::reference(Operands in, std::span<Tensor> out) const {
  with_element_type(in[0].dtype(), [&]<typename T>(T) {
    for_each_lane<T>(in[0], axis(in), [&](const std::vector<T>& lane, const auto& store) {
      store(out[0], 0, reduce_lane(kind, lane));
    });
  });
}

void TopK::attributes(AttributeVisitor& visit) {
  visit("axis", axis);
  visit("largest", largest);
}

TensorTypes TopK::infer(Operands in) const {
  Shape shape = in[0].shape();
  int64_t& extent = shape[resolve_axis(axis, in[0].rank())];
  const Shape k = in.known_ints(1);
  if (k.size() != 1 || k[0] < 0 || k[0] > extent) {
    fail(ErrorCode::bad_model, "k must be from 0 to {}, but is {}", extent, to_string(k));
  }
  extent = k[0];
  return {{in[0].dtype(), shape}, {DType::i64, shape}};
}

void TopK::reference(Operands in, std::span<Tensor> out) const {
  const int along = resolve_axis(axis, in[0].rank());
  const int64_t k = out[0].dim(along);
  Shape order(in[0].dim(along));
  with_element_type(in[0].dtype(), [&]<typename T>(T) {
    for_each_lane<T>(in[0], along, [&](const std::vector<T>& lane, const auto& store) {
      const auto before = [&](int64_t a, int64_t b) {
        if (lane[a] > lane[b]) return largest != 0;
        if (lane[a] < lane[b]) return largest == 0;
        return std::pair(std::isnan(lane[a]), a) < std::pair(std::isnan(lane[b]), b);
      };
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(order.begin(), order.begin() + k, order.end(), before);
      for (int64_t i = 0; i < k; ++i) {
        store(out[0], i, lane[order[i]]);
        store(out[1], i, order[i]);
      }
    });
  });
}

}  // namespace oncelook::ops
