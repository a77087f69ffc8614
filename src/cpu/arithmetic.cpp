#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>

#include "cpu/float_math.h"
#include "cpu/lanes.h"

namespace swage::cpu {
namespace {

template <class T>
void unary(const Lanes& lanes, auto function) {
  auto* out = static_cast<T*>(lanes.out);
  const auto* a = static_cast<const T*>(lanes.args[0]);
  const int64_t count = lanes.count;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) out[i] = function(a[i]);
}

template <class T, class Out = T>
void binary(const Lanes& lanes, auto function) {
  auto* out = static_cast<Out*>(lanes.out);
  const auto* a = static_cast<const T*>(lanes.args[0]);
  const auto* b = static_cast<const T*>(lanes.args[1]);
  const int64_t count = lanes.count;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) out[i] = function(a[i], b[i]);
}

template <class T>
void select(const Lanes& lanes) {
  auto* out = static_cast<T*>(lanes.out);
  const auto* condition = static_cast<const int64_t*>(lanes.args[0]);
  const auto* a = static_cast<const T*>(lanes.args[1]);
  const auto* b = static_cast<const T*>(lanes.args[2]);
  const int64_t count = lanes.count;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T if_true = a[i], if_false = b[i];
    out[i] = condition[i] != 0 ? if_true : if_false;
  }
}

template <class T>
bool is_nan(T value) {
  return std::floating_point<T> && std::isnan(value);
}

constexpr auto kSmaller = [](auto a, auto b) { return is_nan(a) ? a : (a < b ? a : b); };
constexpr auto kLarger = [](auto a, auto b) { return is_nan(a) ? a : (a > b ? a : b); };

template <class T>
T remainder_of(T a, T b) {
  if constexpr (std::floating_point<T>) {
    return std::fmod(a, b);
  } else {
    return b == 0 || (std::signed_integral<T> && b == T(-1)) ? 0 : a % b;
  }
}

template <class T>
T modulo(T a, T b) {
  const T rest = remainder_of(a, b);
  if constexpr (std::floating_point<T>) {
    if (rest == 0) return std::copysign(rest, b);
  }
  return rest != 0 && (rest < T{}) != (b < T{}) ? rest + b : rest;
}

// A NaN stays one, and the sum turns -0 into 0.
template <class T>
T sign_of(T a) {
  return a > T{} ? 1 : (a < T{} ? T(-1) : a + T{});
}

template <std::integral T>
T quotient(T a, T b) {
  if (std::signed_integral<T> && b == T(-1)) return static_cast<T>(-static_cast<uint64_t>(a));
  return b == 0 ? 0 : a / b;
}

template <std::integral T>
T power(T base, T exponent) {
  if (exponent < T{} && base != 1 && base != T(-1)) return 0;
  uint64_t result = 1;
  auto factor = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, factor *= factor) {
    if ((bits & 1U) != 0) result *= factor;
  }
  return static_cast<T>(result);
}

template <std::integral T>
T shifted_right(T a, T amount) {
  if (static_cast<uint64_t>(amount) < 64) return a >> amount;
  return a < T{} ? T(-1) : 0;
}

template <class T>
void apply_to_any(Fn fn, const Lanes& lanes) {
  switch (fn) {
    case Fn::sign: return unary<T>(lanes, sign_of<T>);
    case Fn::rem: return binary<T>(lanes, remainder_of<T>);
    case Fn::mod: return binary<T>(lanes, modulo<T>);
    case Fn::min: return binary<T>(lanes, kSmaller);
    case Fn::max: return binary<T>(lanes, kLarger);
    case Fn::equal: return binary<T, int64_t>(lanes, std::equal_to<>());
    case Fn::less: return binary<T, int64_t>(lanes, std::less<>());
    case Fn::less_equal: return binary<T, int64_t>(lanes, std::less_equal<>());
    case Fn::select: return select<T>(lanes);
    default: SWAGE_UNREACHABLE();
  }
}

// Where the sign makes no difference, unsigned arithmetic gives the wrapping.
template <std::integral T>
void apply_to(Fn fn, const Lanes& lanes) {
  using U = uint64_t;
  switch (fn) {
    case Fn::neg: return unary<U>(lanes, std::negate<>());
    case Fn::abs: return unary<U>(lanes, [](U a) { return static_cast<T>(a) < T{} ? -a : a; });
    case Fn::add: return binary<U>(lanes, std::plus<>());
    case Fn::sub: return binary<U>(lanes, std::minus<>());
    case Fn::mul: return binary<U>(lanes, std::multiplies<>());
    case Fn::div: return binary<T>(lanes, quotient<T>);
    case Fn::pow: return binary<T>(lanes, power<T>);
    case Fn::bit_not: return unary<U>(lanes, std::bit_not<>());
    case Fn::bit_and: return binary<U>(lanes, std::bit_and<>());
    case Fn::bit_or: return binary<U>(lanes, std::bit_or<>());
    case Fn::bit_xor: return binary<U>(lanes, std::bit_xor<>());
    case Fn::shift_left: return binary<U>(lanes, [](U a, U b) { return b < 64 ? a << b : 0; });
    case Fn::shift_right: return binary<T>(lanes, shifted_right<T>);
    default: return apply_to_any<T>(fn, lanes);
  }
}

template <std::floating_point T>
void apply_to(Fn fn, const Lanes& lanes) {
  switch (fn) {
    case Fn::neg: return unary<T>(lanes, std::negate<>());
    case Fn::abs: return unary<T>(lanes, [](T a) { return std::abs(a); });
    case Fn::add: return binary<T>(lanes, std::plus<>());
    case Fn::sub: return binary<T>(lanes, std::minus<>());
    case Fn::mul: return binary<T>(lanes, std::multiplies<>());
    case Fn::div: return binary<T>(lanes, std::divides<>());
    case Fn::pow: return binary<T>(lanes, [](T a, T b) { return std::pow(a, b); });
    case Fn::floor: return unary<T>(lanes, [](T a) { return std::floor(a); });
    case Fn::ceil: return unary<T>(lanes, [](T a) { return std::ceil(a); });
    case Fn::round: return unary<T>(lanes, [](T a) { return std::nearbyint(a); });
    case Fn::sqrt: return unary<T>(lanes, [](T a) { return std::sqrt(a); });
    case Fn::exp: return unary<T>(lanes, [](T a) { return std::exp(a); });
    case Fn::expm1: return unary<T>(lanes, [](T a) { return std::expm1(a); });
    case Fn::log: return unary<T>(lanes, [](T a) { return std::log(a); });
    case Fn::log1p: return unary<T>(lanes, [](T a) { return std::log1p(a); });
    case Fn::sin: return unary<T>(lanes, [](T a) { return std::sin(a); });
    case Fn::cos: return unary<T>(lanes, [](T a) { return std::cos(a); });
    case Fn::tan: return unary<T>(lanes, [](T a) { return std::tan(a); });
    case Fn::asin: return unary<T>(lanes, [](T a) { return std::asin(a); });
    case Fn::acos: return unary<T>(lanes, [](T a) { return std::acos(a); });
    case Fn::atan: return unary<T>(lanes, [](T a) { return std::atan(a); });
    case Fn::sinh: return unary<T>(lanes, [](T a) { return std::sinh(a); });
    case Fn::cosh: return unary<T>(lanes, [](T a) { return std::cosh(a); });
    case Fn::tanh: return unary<T>(lanes, [](T a) { return std::tanh(a); });
    case Fn::asinh: return unary<T>(lanes, [](T a) { return std::asinh(a); });
    case Fn::acosh: return unary<T>(lanes, [](T a) { return std::acosh(a); });
    case Fn::atanh: return unary<T>(lanes, [](T a) { return std::atanh(a); });
    case Fn::erf: return unary<T>(lanes, [](T a) { return std::erf(a); });
    case Fn::sigmoid: return unary<T>(lanes, [](T a) { return 1 / (1 + std::exp(-a)); });
    default: return apply_to_any<T>(fn, lanes);
  }
}

SWAGE_VECTORIZED void apply_to_f32(Fn fn, const Lanes& lanes) {
  switch (fn) {
    case Fn::exp: return unary<float>(lanes, [](float a) { return math::exp(a); });
    case Fn::tanh: return unary<float>(lanes, [](float a) { return math::tanh(a); });
    case Fn::erf: return unary<float>(lanes, [](float a) { return math::erf(a); });
    case Fn::sigmoid: return unary<float>(lanes, [](float a) { return math::sigmoid(a); });
    default: return apply_to<float>(fn, lanes);
  }
}

// The order of combining is fixed, whatever the width of the machine's vectors.
template <class T>
T fold(T total, const T* values, int64_t length, auto combine) {
  constexpr int64_t kWidth = 16;
  int64_t done = 0;
  if (length >= kWidth) {
    std::array<T, kWidth> partial;
    std::copy_n(values, kWidth, partial.begin());
    for (done = kWidth; done + kWidth <= length; done += kWidth) {
#pragma omp simd
      for (int64_t i = 0; i < kWidth; ++i) partial[i] = combine(partial[i], values[done + i]);
    }
    for (const T value : partial) total = combine(total, value);
  }
  for (; done < length; ++done) total = combine(total, values[done]);
  return total;
}

template <class T>
void fold_each(const Lanes& lanes, int64_t length, auto combine) {
  auto* totals = static_cast<T*>(lanes.out);
  const auto* values = static_cast<const T*>(lanes.args[0]);
  for (int64_t row = 0; row < lanes.count; ++row) {
    totals[row] = fold(totals[row], values + row * length, length, combine);
  }
}

template <class T>
void fold_rows_of(Reduction reduction, const Lanes& lanes, int64_t length) {
  using Wrapping = std::conditional_t<std::integral<T>, uint64_t, T>;
  switch (reduction) {
    case Reduction::sum: return fold_each<Wrapping>(lanes, length, std::plus<>());
    case Reduction::product: return fold_each<Wrapping>(lanes, length, std::multiplies<>());
    case Reduction::max: return fold_each<T>(lanes, length, kLarger);
    case Reduction::min: return fold_each<T>(lanes, length, kSmaller);
  }
}

SWAGE_VECTORIZED void fold_float_rows(Reduction reduction, DType type, const Lanes& lanes,
                                      int64_t length) {
  if (type == DType::f32) return fold_rows_of<float>(reduction, lanes, length);
  fold_rows_of<double>(reduction, lanes, length);
}

}  // namespace

void apply(Fn fn, DType type, const Lanes& lanes) {
  switch (type) {
    case DType::f32: return apply_to_f32(fn, lanes);
    case DType::f64: return apply_to<double>(fn, lanes);
    case DType::u64: return apply_to<uint64_t>(fn, lanes);
    default: return apply_to<int64_t>(fn, lanes);
  }
}

void fold_rows(Reduction reduction, DType type, const Lanes& lanes, int64_t length) {
  if (is_float(type)) return fold_float_rows(reduction, type, lanes, length);
  if (type == DType::u64) return fold_rows_of<uint64_t>(reduction, lanes, length);
  fold_rows_of<int64_t>(reduction, lanes, length);
}

}  // namespace swage::cpu
