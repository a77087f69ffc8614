// The scalar functions of ops/fn.h that are more than an operator or a call of CUDA's own.
#pragma once

#include "common.cuh"
#include "fast_math.cuh"
#include "moments.cuh"

namespace fn {

template <class T>
constexpr bool kIsSigned = static_cast<T>(-1) < static_cast<T>(0);

// Signed overflow is undefined, so integers are computed unsigned.
template <class T>
INLINE auto wrapping(T a) {
  if constexpr (kIsFloat<T>) {
    return a;
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<u64>(a);
  } else {
    return static_cast<u32>(a);
  }
}

template <class T>
INLINE T neg(T a) {
  return -wrapping(a);
}
template <class T>
INLINE T add(T a, T b) {
  return wrapping(a) + wrapping(b);
}
template <class T>
INLINE T sub(T a, T b) {
  return wrapping(a) - wrapping(b);
}
template <class T>
INLINE T mul(T a, T b) {
  return wrapping(a) * wrapping(b);
}

// Never merged with an addition, so that it rounds as on the host.
INLINE f32 exact_mul(f32 a, f32 b) { return __fmul_rn(a, b); }
INLINE f64 exact_mul(f64 a, f64 b) { return __dmul_rn(a, b); }

template <class T>
INLINE T abs(T a) {
  if constexpr (kIsFloat<T>) {
    return ::fabs(a);
  } else {
    return kIsSigned<T> && static_cast<i64>(a) < 0 ? neg(a) : a;
  }
}

template <class T>
INLINE T sign(T a) {
  return a > T{0} ? T{1} : (T{0} > a ? static_cast<T>(-1) : abs(a));
}

template <class T>
INLINE T div(T a, T b) {
  if constexpr (!kIsFloat<T>) {
    if (b == 0) return 0;
    if (kIsSigned<T> && b == static_cast<T>(-1)) return neg(a);
  }
  return a / b;
}

template <class T>
INLINE T rem(T a, T b) {
  if constexpr (kIsFloat<T>) {
    return ::fmod(a, b);
  } else {
    return b == 0 || (kIsSigned<T> && b == static_cast<T>(-1)) ? 0 : a % b;
  }
}

template <class T>
INLINE T mod(T a, T b) {
  const T rest = rem(a, b);
  return rest != 0 && (T{0} > rest) != (T{0} > b) ? rest + b : rest;
}

template <class T>
INLINE T pow(T base, T exponent) {
  if constexpr (kIsFloat<T>) {
    return ::pow(base, exponent);
  } else {
    if (kIsSigned<T> && static_cast<i64>(exponent) < 0) {
      if (base == static_cast<T>(-1)) return exponent % 2 == 0 ? 1 : base;
      return base == 1;
    }
    T result = 1;
    for (; exponent != 0; exponent /= 2, base = mul(base, base)) {
      if (exponent % 2 != 0) result = mul(result, base);
    }
    return result;
  }
}

template <class T>
INLINE T round(T a) {
  return ::rint(a);
}

template <class T>
INLINE T sigmoid(T a) {
  return T{1} / (T{1} + ::exp(-a));
}

template <class T>
INLINE T bit_not(T a) {
  if constexpr (kSame<T, bool>) {
    return !a;
  } else {
    return ~a;
  }
}

template <class T>
INLINE T shift_left(T a, T amount) {
  return static_cast<u64>(amount) < 8 * sizeof(T) ? wrapping(a) << amount : 0;
}

template <class T>
INLINE T shift_right(T a, T amount) {
  if (static_cast<u64>(amount) < 8 * sizeof(T)) return a >> amount;
  return kIsSigned<T> && static_cast<i64>(a) < 0 ? static_cast<T>(-1) : T{0};
}

template <class T>
INLINE T min(T a, T b) {
  if constexpr (kSame<T, f32> && kArchitecture >= 80) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else {
    return a < b || a != a ? a : b;
  }
}

template <class T>
INLINE T max(T a, T b) {
  if constexpr (kSame<T, f32> && kArchitecture >= 80) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else {
    return a > b || a != a ? a : b;
  }
}

}  // namespace fn
