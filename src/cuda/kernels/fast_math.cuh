// Approximations for results that are stored in 8 or 16 bits. The relative error of exp, sigmoid
// and div and the absolute error of tanh are under 1e-6. NaN and the infinities behave as usual.
#pragma once

#include "common.cuh"

namespace fast {

INLINE f32 exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE f32 reciprocal(f32 x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE f32 div(f32 a, f32 b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

// Exact below 2^22, except that it gives no -0.
INLINE f32 round(f32 x) { return __fadd_rn(__fadd_rn(x, 0x1.8p23F), -0x1.8p23F); }

// round(clamp(x, lowest, highest)) * scale in four instructions, for limits at most 256 apart. Ties
// still go to even. The scale loses two bits, so that its product with the offset is exact.
INLINE f32 rescaled_level(f32 x, f32 lowest, f32 highest, f32 scale) {
  constexpr f32 kOffset = 0x1.8p23F;
  scale = __uint_as_float((__float_as_uint(scale) + 2) & ~3U);
  const f32 part =
      fminf(__saturatef(fmaf(x, 0x1p-8F, lowest * -0x1p-8F)), (highest - lowest) * 0x1p-8F);
  return fmaf(fmaf(part, 256, kOffset + lowest), scale, -kOffset * scale);
}

INLINE f32 exp(f32 x) { return exp2(x * 1.44269504F); }
INLINE f32 sigmoid(f32 x) { return reciprocal(1 + exp2(x * -1.44269504F)); }
INLINE f32 tanh(f32 x) { return 1 - 2 * reciprocal(1 + exp2(x * 2.88539008F)); }

// With half the special-function work, and an absolute error of up to 2^-12.
INLINE f32 coarse_sigmoid(f32 x) {
  x *= 0.5F;
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return 0.5F * x + 0.5F;
}

// erfc(scale * a) for a >= 0 and a constant scale, as 2^p, where p is a minimax fit that keeps
// falling beyond the fitted range. The relative error is 3e-4 for results down to 5e-5.
INLINE f32 upper_tail(f32 a, f32 scale) {
  const f32 square = scale * scale;
  f32 p = -0.00252816874F * square * square * scale;
  p = p * a + 0.0280432713F * square * square;
  p = p * a - 0.147071951F * square * scale;
  p = p * a - 0.918937715F * square;
  p = p * a - 1.62788462F * scale;
  return exp2(p * a);
}

// The relative error is 1.4e-5.
INLINE f32 erf(f32 x) { return copysignf(1 - upper_tail(fabsf(x), 1), x); }

// 1 + erf(scale * x) for a positive scale, as GELU has it.
INLINE f32 one_plus_erf(f32 x, f32 scale) {
  f32 step;
  asm("set.ge.f32.f32 %0, %1, 0f00000000;" : "=f"(step) : "f"(x));
  return fabsf(fmaf(step, 2, -upper_tail(fabsf(x), scale)));
}

}  // namespace fast
