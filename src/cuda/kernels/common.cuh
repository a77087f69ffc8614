// Vector access and launch ordering.
#pragma once

#include "elements.cuh"

// Before this, a kernel reads only constants and writes nothing. Every block must call it.
//
// It then lets the next kernel start its prologue. If that could start sooner, several kernels
// would wait on the GPU at once, and batch 1 would take up to a third longer.
INLINE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Called by one thread of each block: the first blocks together ask L2 for the whole buffer, or as
// much of it as they may.
INLINE void prefetch_share(const void* buffer, u32 bytes, u32 largest_share = ~0U) {
#if __CUDA_ARCH__ >= 900
  if (blockIdx.x >= 128 || bytes == 0) return;
  const u32 share = min((bytes / min(gridDim.x, 128U) / 1024 + 1) * 1024, largest_share);
  const u32 first = blockIdx.x * share;
  if (first + 16 > bytes) return;
  asm volatile(
      "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(static_cast<const char*>(buffer) + first),
      "r"(min(share, (bytes - first) / 16 * 16)));
#endif
}

// The last parameter of each kernel: see Hints in driver/launch.h. It changes no result.
struct Hints {
  const void* later_weights;
  u32 later_bytes;
  u32 backwards;

  INLINE u32 order(u32 number, u32 count) const { return backwards ? count - 1 - number : number; }
  INLINE u32 block() const { return order(blockIdx.x, gridDim.x); }
  INLINE void prefetch() const { prefetch_share(later_weights, later_bytes, 96 << 10); }
};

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

  // An i8 or u8, in one instruction. From there, the conversion to f32 has four times the rate of
  // that from a byte.
  INLINE i32 level(int lane) const {
    u32 words[(sizeof(Bits) + 3) / 4] = {};
    memcpy(words, &bits, sizeof(Bits));
    const u32 selector = kSame<T, i8> ? 0x8880 + lane % 4 * 0x1111 : 0x4440 + lane % 4;
    i32 result;
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(result) : "r"(words[lane / 4]), "r"(selector));
    return result;
  }

  INLINE auto operator[](int lane) const {
    if constexpr (kSame<T, i8> || kSame<T, u8>) {
      const i32 result = level(lane);
      __builtin_assume(result == static_cast<T>(result));
      return static_cast<T>(result);
    } else if constexpr (sizeof(T) < 4 && sizeof(Bits) >= 4) {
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
  } else if constexpr (kIsFloat8<T> && kSame<From, f32> && N > 1) {
    u16 pairs[N / 2];
#pragma unroll
    for (int i = 0; i < N / 2; ++i) pairs[i] = float8_pair<T>(values[2 * i], values[2 * i + 1]);
    memcpy(&bits, pairs, sizeof(bits));
  } else {
    T elements[N];
#pragma unroll
    for (int i = 0; i < N; ++i) elements[i] = convert<T>(values[i]);
    memcpy(&bits, elements, sizeof(bits));
  }
  *reinterpret_cast<decltype(bits)*>(address) = bits;
}

// Stores the nearest levels of i8 or u8.
template <class T, int N>
INLINE void store_levels(T* address, const f32 (&values)[N]) {
  u32 words[(N + 3) / 4] = {};
#pragma unroll
  for (int i = (N - 1) / 2 * 2; i >= 0; i -= 2)
    words[i / 4] = level_pair<T>(values[i], values[N > 1 ? i + 1 : i], words[i / 4]);
  typename Pack<T, N>::Bits bits;
  memcpy(&bits, words, sizeof(bits));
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
