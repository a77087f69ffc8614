#pragma once

// The meaning of each Fn on one element. `select` needs no arithmetic and is not here.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "base/check.h"
#include "ops/fn.h"

namespace swage::scalar {

template <std::floating_point T>
T modulo(T a, T b) {
  const T rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

template <std::integral T>
constexpr bool is_negative(T value) {
  return std::is_signed_v<T> && static_cast<int64_t>(value) < 0;
}

template <std::integral T>
constexpr bool is_minus_one(T value) {
  return std::is_signed_v<T> && static_cast<int64_t>(value) == -1;
}

template <std::integral T>
T remainder(T a, T b) {
  return b == 0 || is_minus_one(b) ? T{0} : static_cast<T>(a % b);
}

template <std::integral T>
T modulo(T a, T b) {
  const T rest = remainder(a, b);
  return rest != 0 && is_negative(rest) != is_negative(b) ? static_cast<T>(rest + b) : rest;
}

template <std::integral T>
T power(T base, T exponent) {
  if (is_negative(exponent) && base != 1 && !is_minus_one(base)) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1U) {
    if ((bits & 1U) != 0) result *= square;
    square *= square;
  }
  return static_cast<T>(result);
}

// In all of these a unary function ignores `b`, and a comparison gives 0 or 1.
template <std::floating_point T>
inline T apply(Fn fn, T a, T b) {
  switch (fn) {
    case Fn::neg: return -a;
    case Fn::abs: return std::abs(a);
    case Fn::sign: return std::isnan(a) ? a : static_cast<T>((a > 0) - (a < 0));
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::div: return a / b;
    case Fn::rem: return std::fmod(a, b);
    case Fn::mod: return modulo(a, b);
    case Fn::pow: return std::pow(a, b);
    case Fn::floor: return std::floor(a);
    case Fn::ceil: return std::ceil(a);
    case Fn::round: return std::nearbyint(a);
    case Fn::sqrt: return std::sqrt(a);
    case Fn::exp: return std::exp(a);
    case Fn::expm1: return std::expm1(a);
    case Fn::log: return std::log(a);
    case Fn::log1p: return std::log1p(a);
    case Fn::sin: return std::sin(a);
    case Fn::cos: return std::cos(a);
    case Fn::tan: return std::tan(a);
    case Fn::asin: return std::asin(a);
    case Fn::acos: return std::acos(a);
    case Fn::atan: return std::atan(a);
    case Fn::sinh: return std::sinh(a);
    case Fn::cosh: return std::cosh(a);
    case Fn::tanh: return std::tanh(a);
    case Fn::asinh: return std::asinh(a);
    case Fn::acosh: return std::acosh(a);
    case Fn::atanh: return std::atanh(a);
    case Fn::erf: return std::erf(a);
    case Fn::sigmoid: return 1 / (1 + std::exp(-a));
    case Fn::min: return a < b || std::isnan(a) ? a : b;
    case Fn::max: return a > b || std::isnan(a) ? a : b;
    case Fn::equal: return a == b;
    case Fn::less: return a < b;
    case Fn::less_equal: return a <= b;
    default: SWAGE_UNREACHABLE();
  }
}

template <std::integral T>
inline T apply(Fn fn, T a, T b) {
  constexpr uint64_t kWidth = 8 * sizeof(T);
  // Unsigned arithmetic wraps, where signed overflow would be undefined.
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (fn) {
    case Fn::neg: return static_cast<T>(-x);
    case Fn::abs: return static_cast<T>(is_negative(a) ? -x : x);
    case Fn::sign: return static_cast<T>(is_negative(a) ? -1 : a != 0);
    case Fn::add: return static_cast<T>(x + y);
    case Fn::sub: return static_cast<T>(x - y);
    case Fn::mul: return static_cast<T>(x * y);
    case Fn::div:
      if (is_minus_one(b)) return static_cast<T>(-x);
      return static_cast<T>(b == 0 ? 0 : a / b);
    case Fn::rem: return remainder(a, b);
    case Fn::mod: return modulo(a, b);
    case Fn::pow: return power(a, b);
    case Fn::bit_not: return static_cast<T>(~x);
    case Fn::bit_and: return static_cast<T>(x & y);
    case Fn::bit_or: return static_cast<T>(x | y);
    case Fn::bit_xor: return static_cast<T>(x ^ y);
    case Fn::shift_left: return static_cast<T>(y < kWidth ? x << y : 0);
    case Fn::shift_right:
      if (y < kWidth) return static_cast<T>(a >> y);
      return static_cast<T>(is_negative(a) ? -1 : 0);
    case Fn::min: return a < b ? a : b;
    case Fn::max: return a > b ? a : b;
    case Fn::equal: return a == b;
    case Fn::less: return a < b;
    case Fn::less_equal: return a <= b;
    default: SWAGE_UNREACHABLE();
  }
}

inline bool apply(Fn fn, bool a, bool b) {
  return fn == Fn::bit_not ? !a : apply<uint8_t>(fn, a, b) != 0;
}

}  // namespace swage::scalar
