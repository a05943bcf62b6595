#include "ops/elementwise.h"

#include <array>
#include <cmath>

#include "base/error.h"
#include "ops/arithmetic.h"
#include "ops/spread.h"

namespace oncelook::ops {
namespace {

float apply_unary(Unary::Kind kind, float x) {
  switch (kind) {
    case Unary::Kind::exp:
      return std::exp(x);
    case Unary::Kind::log:
      return std::log(x);
    case Unary::Kind::sqrt:
      return std::sqrt(x);
    case Unary::Kind::softplus:
      return std::fmax(x, 0.0F) + std::log1p(std::exp(-std::fabs(x)));
    case Unary::Kind::sin:
      return std::sin(x);
    case Unary::Kind::cos:
      return std::cos(x);
    case Unary::Kind::erf:
      return std::erf(x);
    case Unary::Kind::floor:
      return std::floor(x);
    case Unary::Kind::ceil:
      return std::ceil(x);
    case Unary::Kind::round:
      return std::nearbyint(x);
  }
  return x;
}

// Saturates where a plain conversion to an integer would be undefined.
template <typename To, typename From>
To converted(From value) {
  if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    return std::isnan(value) ? 0 : static_cast<To>(std::clamp<double>(value, -9e18, 9e18));
  } else {
    return static_cast<To>(value);
  }
}

template <typename T>
T remainder_of(T a, T b, bool sign_of_dividend) {
  T rest = 0;
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) fail(ErrorCode::bad_model, "an integer is divided by 0");
    rest = b == -1 ? 0 : a % b;
  } else {
    rest = std::fmod(a, b);
  }
  return sign_of_dividend || rest == 0 || (rest < 0) == (b < 0) ? rest : rest + b;
}

template <typename T>
bool compare(Binary::Kind kind, T a, T b) {
  if (kind == Binary::Kind::equal) return a == b;
  if (kind == Binary::Kind::greater) return a > b;
  if (kind == Binary::Kind::greater_or_equal) return a >= b;
  return kind == Binary::Kind::less ? a < b : a <= b;
}

}  // namespace

std::string_view Unary::name() const {
  constexpr std::array kNames{"Exp", "Log", "Sqrt",  "Softplus", "Sin",
                              "Cos", "Erf", "Floor", "Ceil",     "Round"};
  return kNames[static_cast<size_t>(kind)];
}

TensorTypes Unary::infer(Operands in) const {
  return {in.floats(0).type()};
}

void Unary::reference(Operands in, std::span<Tensor> out) const {
  std::ranges::transform(in[0].values<float>(), out[0].mutable_values<float>().begin(),
                         [this](float x) { return apply_unary(kind, x); });
}

std::string_view Binary::name() const {
  constexpr std::array kNames{"Pow",  "Mod",        "Equal", "Greater", "GreaterOrEqual",
                              "Less", "LessOrEqual"};
  return kNames[static_cast<size_t>(kind)];
}

void Binary::attributes(AttributeVisitor& visit) {
  if (kind == Kind::modulo) visit("fmod", fmod);
}

TensorTypes Binary::infer(Operands in) const {
  TensorTypes types = Arithmetic(Arithmetic::Kind::add).infer(in);
  if (kind != Kind::power && kind != Kind::modulo) types[0].dtype = DType::i64;
  return types;
}

void Binary::reference(Operands in, std::span<Tensor> out) const {
  const Tensor left = broadcast_to(in[0], out[0].shape());
  const Tensor right = broadcast_to(in[1], out[0].shape());
  with_element_type(left.dtype(), [&]<typename T>(T) {
    const auto fill = [&]<typename Result>(Result, const auto& function) {
      std::ranges::transform(left.values<T>(), right.values<T>(),
                             out[0].mutable_values<Result>().begin(), function);
    };
    if (kind == Kind::power) {
      fill(T{}, [](T a, T b) { return converted<T>(std::pow(a, b)); });
    } else if (kind == Kind::modulo) {
      fill(T{}, [this](T a, T b) { return remainder_of(a, b, fmod != 0); });
    } else {
      fill(int64_t{}, [this](T a, T b) { return compare(kind, a, b); });
    }
  });
}

void Cast::attributes(AttributeVisitor& visit) {
  // ONNX's numbers for the two types.
  constexpr int64_t kFloat = 1;
  constexpr int64_t kInt64 = 7;
  int64_t code = to == DType::f32 ? kFloat : kInt64;
  visit("to", code);
  to = code == kFloat ? DType::f32 : DType::i64;
}

void Cast::reference(Operands in, std::span<Tensor> out) const {
  with_element_type(in[0].dtype(), [&]<typename From>(From) {
    with_element_type(to, [&]<typename To>(To) {
      std::ranges::transform(in[0].values<From>(), out[0].mutable_values<To>().begin(),
                             converted<To, From>);
    });
  });
}

TensorTypes Where::infer(Operands in) const {
  if (in[0].dtype() != DType::i64 || in[1].dtype() != in[2].dtype()) {
    fail(ErrorCode::bad_model, "a condition and two inputs of one element type are needed");
  }
  const Shape values = broadcast_shape(in[1].shape(), in[2].shape());
  return {{in[1].dtype(), broadcast_shape(in[0].shape(), values)}};
}

void Where::reference(Operands in, std::span<Tensor> out) const {
  const Tensor condition = broadcast_to(in[0], out[0].shape());
  const Tensor where_true = broadcast_to(in[1], out[0].shape());
  const Tensor where_false = broadcast_to(in[2], out[0].shape());
  with_element_type(out[0].dtype(), [&]<typename T>(T) {
    for (int64_t i = 0; i < out[0].size(); ++i) {
      const Tensor& chosen = condition.values<int64_t>()[i] != 0 ? where_true : where_false;
      out[0].mutable_values<T>()[i] = chosen.values<T>()[i];
    }
  });
}

}  // namespace oncelook::ops
