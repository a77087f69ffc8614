// Reduction across the threads that share one output.
#pragma once

#include "common.cuh"

template <class T>
INLINE T shuffle_xor(T value, int mask) {
  if constexpr (sizeof(T) < 4) {
    return static_cast<T>(__shfl_xor_sync(~0U, static_cast<i32>(value), mask));
  } else {
    return __shfl_xor_sync(~0U, value, mask);
  }
}

// A team is `Size` threads, `Stride` apart, in a block of `Threads`; all are powers of two. Each
// member gets the team's total, added in a fixed order. The whole block must call this.
template <int Threads, int Size, int Stride, class T, int Lanes, class Combine>
INLINE void reduce_team(T (&values)[Lanes], Combine combine) {
#pragma unroll
  for (int mask = Stride; mask < Size * Stride && mask < 32; mask *= 2) {
#pragma unroll
    for (T& value : values) value = combine(value, shuffle_xor(value, mask));
  }
  if constexpr (Size > 1 && Size * Stride > 32) {
    constexpr int kStep = Stride > 32 ? Stride : 32;
    constexpr int kParts = Size * Stride / kStep;
    extern __shared__ __align__(16) char team_memory[];
    T* parts = reinterpret_cast<T*>(team_memory);
#pragma unroll
    for (int lane = 0; lane < Lanes; ++lane) parts[lane * Threads + threadIdx.x] = values[lane];
    __syncthreads();
    const int first = threadIdx.x & ~((kParts - 1) * kStep);
#pragma unroll
    for (int lane = 0; lane < Lanes; ++lane) {
      values[lane] = parts[lane * Threads + first];
#pragma unroll
      for (int part = 1; part < kParts; ++part) {
        values[lane] = combine(values[lane], parts[lane * Threads + first + part * kStep]);
      }
    }
    __syncthreads();
  }
}
