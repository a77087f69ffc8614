#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "swage/dtype.h"

namespace swage {

// The scalar functions. Integer arithmetic wraps; f16 and bf16 are computed in f32.
enum class Fn : uint8_t {
  // Numbers.
  neg,
  abs,
  sign,  // keeps NaN
  add,
  sub,
  mul,
  div,  // integers truncate, and give 0 for a divisor of 0
  rem,  // has the sign of the dividend; integers give 0 for a divisor of 0
  mod,  // has the sign of the divisor; likewise
  pow,  // an integer to a negative power truncates: 0, unless the base is 1 or -1

  // Floats.
  floor,
  ceil,
  round,  // ties to even
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  sigmoid,

  // Integers and bools.
  bit_not,
  bit_and,
  bit_or,
  bit_xor,

  // Integers. The amount counts as unsigned; one of the type's width or more shifts all bits out.
  shift_left,
  shift_right,

  // Any type. Comparisons give bool.
  min,  // NaN if either is
  max,
  equal,
  less,
  less_equal,
  select,  // (condition, if true, if false)
};

// Over no elements they give 0, 1, and the type's lowest and highest value (an infinity for
// floats). `max` and `min` keep NaN.
enum class Reduction : uint8_t { sum, product, max, min };

std::span<const std::string_view> enum_names(Fn);
std::span<const std::string_view> enum_names(Reduction);

int arity(Fn fn);

constexpr bool is_comparison(Fn fn) {
  return fn == Fn::equal || fn == Fn::less || fn == Fn::less_equal;
}

// The function that adds one more element to a reduction.
constexpr Fn combiner(Reduction kind) {
  switch (kind) {
    case Reduction::sum: return Fn::add;
    case Reduction::product: return Fn::mul;
    case Reduction::max: return Fn::max;
    default: return Fn::min;
  }
}

}  // namespace swage
