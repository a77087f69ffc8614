// Element types, vector access and launch ordering. NVRTC compiles this with no other header.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using f32 = float;
using f64 = double;

struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};

#define INLINE __device__ __forceinline__

constexpr int kArchitecture = __CUDA_ARCH__ / 10;

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;
template <class T>
constexpr bool kIsFloat = kSame<T, f32> || kSame<T, f64>;
template <class T>
constexpr bool kIsShortFloat = kSame<T, f16> || kSame<T, bf16>;

// Lets the next kernel start its prologue.
INLINE void launch_dependents() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Before this, a kernel reads only constants and writes nothing. Every block must call it.
INLINE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Called by one thread of each block: the first blocks together ask L2 for the whole buffer.
INLINE void prefetch_share(const void* buffer, u32 bytes) {
#if __CUDA_ARCH__ >= 900
  const u32 share = (bytes / min(gridDim.x, 128U) / 1024 + 1) * 1024;
  const u32 first = min(blockIdx.x, 128U) * share;
  if (first + 16 > bytes) return;
  asm volatile(
      "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(static_cast<const char*>(buffer) + first),
      "r"(min(share, (bytes - first) / 16 * 16)));
#endif
}

// From the stored type to the one that it is computed in.
template <class T>
INLINE T widen(T value) {
  return value;
}
INLINE f32 widen(f16 value) {
  f32 result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}
INLINE f32 widen(bf16 value) { return __uint_as_float(u32{value.bits} << 16); }

// The rules are those of Tensor::cast.
template <class To, class From>
INLINE To convert(From value) {
  if constexpr (kSame<To, f16>) {
    f16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(static_cast<f32>(value)));
    return result;
  } else if constexpr (kSame<To, bf16>) {
    const f32 wide = static_cast<f32>(value);
    const u32 word = __float_as_uint(wide);
    return {static_cast<u16>(wide != wide ? 0x7FC0 : (word + 0x7FFF + (word >> 16 & 1)) >> 16)};
  } else if constexpr (kSame<To, bool>) {
    return value != 0;
  } else if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    if (value != value) return 0;
    return sizeof(To) < 4 ? static_cast<To>(static_cast<i32>(value)) : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <int Bytes>
struct Word;
template <>
struct Word<1> {
  using Type = u8;
};
template <>
struct Word<2> {
  using Type = u16;
};
template <>
struct Word<4> {
  using Type = u32;
};
template <>
struct Word<8> {
  using Type = uint2;
};
template <>
struct Word<16> {
  using Type = uint4;
};

// N elements that move in one instruction.
template <class T, int N>
struct Pack {
  using Bits = typename Word<N * sizeof(T)>::Type;
  Bits bits;

  INLINE auto operator[](int lane) const {
    if constexpr (sizeof(T) < 4 && sizeof(Bits) >= 4) {
      // Through whole words, or the compiler splits the load into one for each element.
      constexpr int kPerWord = 4 / sizeof(T);
      u32 words[sizeof(Bits) / 4];
      memcpy(words, &bits, sizeof(Bits));
      const typename Word<sizeof(T)>::Type part =
          words[lane / kPerWord] >> (lane % kPerWord * 8 * sizeof(T));
      T element;
      memcpy(&element, &part, sizeof(T));
      return widen(element);
    } else {
      T elements[N];
      memcpy(elements, &bits, sizeof(Bits));
      return widen(elements[lane]);
    }
  }
};

template <int N, class T>
INLINE Pack<T, N> load_pack(const T* address) {
  return {*reinterpret_cast<const typename Pack<T, N>::Bits*>(address)};
}

template <class T, class From, int N>
INLINE void store_pack(T* address, const From (&values)[N]) {
  typename Pack<T, N>::Bits bits;
  if constexpr (kSame<T, f16> && kSame<From, f32> && N > 1 && kArchitecture >= 80) {
    u32 pairs[N / 2];
#pragma unroll
    for (int i = 0; i < N / 2; ++i) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;"
          : "=r"(pairs[i])
          : "f"(values[2 * i + 1]), "f"(values[2 * i]));
    }
    memcpy(&bits, pairs, sizeof(bits));
  } else {
    T elements[N];
#pragma unroll
    for (int i = 0; i < N; ++i) elements[i] = convert<T>(values[i]);
    memcpy(&bits, elements, sizeof(bits));
  }
  *reinterpret_cast<decltype(bits)*>(address) = bits;
}

// As Dim's floor_div and mod.
template <class T>
INLINE T floor_quotient(T a, T b) {
  return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}
template <class T>
INLINE T floor_remainder(T a, T b) {
  return b == 0 ? 0 : a - floor_quotient(a, b) * b;
}
