// op::Scan. Like the reference, it accumulates in 64 bits and rounds or wraps each result once.
#pragma once

#include "prefix.cuh"

template <class T>
INLINE auto accumulable(T value) {
  if constexpr (kIsFloat<T>) {
    return static_cast<f64>(value);
  } else {
    return static_cast<u64>(value);
  }
}

template <bool Product, class Wide>
INLINE Wide accumulate(Wide a, Wide b) {
  return Product ? a * b : a + b;
}

// A thread takes one row.
template <int Threads, bool Product, class T>
INLINE void scan_short_rows(T* result, const T* input, i64 rows, i64 length) {
  const i64 row = i64{blockIdx.x} * Threads + threadIdx.x;
  if (row >= rows) return;
  auto total = accumulable(T{Product});
  for (i64 i = row * length; i < (row + 1) * length; ++i) {
    total = accumulate<Product>(total, accumulable(input[i]));
    result[i] = static_cast<T>(total);
  }
}

// A block takes one row, and each of its threads a few neighbours at a time.
template <int Threads, bool Product, class T>
INLINE void scan_long_rows(T* result, const T* input, i64 length) {
  constexpr int kNeighbours = 4;
  using Wide = decltype(accumulable(T{}));
  const auto combine = [](Wide a, Wide b) { return accumulate<Product>(a, b); };
  const Wide identity = Product;
  const i64 end = (i64{blockIdx.x} + 1) * length;
  Wide carried = identity;
  for (i64 tile = end - length; tile < end; tile += Threads * kNeighbours) {
    const i64 first = tile + threadIdx.x * kNeighbours;
    Wide running[kNeighbours];
    Wide own = identity;
#pragma unroll
    for (int i = 0; i < kNeighbours; ++i) {
      if (first + i < end) own = combine(own, accumulable(input[first + i]));
      running[i] = own;
    }
    const Prefix<Wide> prefix = scan_block<Threads>(own, identity, combine);
    const Wide before = combine(carried, prefix.before);
#pragma unroll
    for (int i = 0; i < kNeighbours; ++i) {
      if (first + i < end) result[first + i] = static_cast<T>(combine(before, running[i]));
    }
    carried = combine(carried, prefix.total);
  }
}
