#pragma once

// The transcendental functions that networks spend time in, with no branch or call, so that loops
// over them vectorise. The polynomials are least-squares fits at Chebyshev nodes.

#include <bit>
#include <cmath>
#include <cstdint>

namespace swage::cpu::math {

// The coefficients start with the constant.
inline float polynomial(float x, float first, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

inline float power_of_two(int32_t exponent) {
  return std::bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23);
}

inline float exp(float x) {
  // Masked scores are common, and reaching 0 through subnormals is slow.
  const bool vanishes = x < -104.0F;
  const float bounded = vanishes ? 0.0F : (x > 89.0F ? 89.0F : x);

  // x = n ln 2 + r. Adding kRounder leaves the integer n at the end of the mantissa.
  constexpr float kRounder = 0x1.8p23F;
  const float shifted = bounded * 1.44269504F + kRounder;
  const float n = shifted - kRounder;
  const float r = (bounded - n * 0.693359375F) + n * 2.12194440e-4F;
  const float tail =
      polynomial(r, 0.5F, 0.166665108F, 0.0416662536F, 0.0083697857F, 0.00139472256F);

  // 2^n itself may lie outside the range of f32, so it is applied in halves.
  const auto whole =
      static_cast<int32_t>(std::bit_cast<uint32_t>(shifted) - std::bit_cast<uint32_t>(kRounder));
  const int32_t half = whole >> 1;
  const float result =
      (1.0F + (r + r * r * tail)) * power_of_two(half) * power_of_two(whole - half);
  return vanishes ? 0.0F : result;
}

inline float sigmoid(float x) {
  const float decay = exp(-std::abs(x));
  return (x < 0.0F ? decay : 1.0F) / (1.0F + decay);
}

inline float tanh(float x) {
  const float size = std::abs(x);
  const float square = x * x;
  const float series = polynomial(square, -0.333332829F, 0.133314645F, -0.0537413985F,
                                  0.0206441298F, -0.0057102196F);
  const float near = size + size * square * series;
  const float far = 1.0F - 2.0F / (exp(2.0F * size) + 1.0F);
  return std::copysign(size < 0.625F ? near : far, x);
}

inline float erf(float x) {
  const float size = std::abs(x) > 4.0F ? 4.0F : std::abs(x);
  const float series = polynomial(size * size, 0.128379166F, -0.376126269F, 0.112835975F,
                                  -0.0268543288F, 0.00518931194F, -0.000801885499F, 7.88249711e-5F);
  const float log_erfc =
      polynomial(size - 1.0F, -1.84960552F, -2.63896621F, -0.843126757F, -0.0414619432F,
                 0.00981660523F, -0.0017650675F, 0.000167904428F);
  return std::copysign(size < 1.0F ? size + size * series : 1.0F - exp(log_erfc), x);
}

}  // namespace swage::cpu::math
