// op::Compact. Each block counts all the flags by itself, so that none waits for another.
#pragma once

#include "prefix.cuh"

template <int Threads>
INLINE i64 count_flags(const bool* flags, i64 first, i64 last) {
  i64 own = 0;
#pragma unroll 16
  for (i64 i = first + threadIdx.x; i < last; i += Threads) own += flags[i] ? 1 : 0;
  return count_in_block<Threads>(own).total;
}

template <int Threads>
INLINE void compact(i64* result, const bool* flags, i64 length) {
  const Share share = share_of_block(length);
  i64 written = count_flags<Threads>(flags, 0, share.first);
  const i64 total = written + count_flags<Threads>(flags, share.first, length);
  if (blockIdx.x == 0 && threadIdx.x == 0) result[0] = total;

  i64* positions = result + 1;
  for (i64 tile = share.first; tile < share.last; tile += Threads) {
    const i64 i = tile + threadIdx.x;
    const bool is_set = i < share.last && flags[i];
    const Prefix<i32> prefix = count_in_block<Threads>(is_set ? 1 : 0);
    if (is_set) positions[written + prefix.before] = i;
    if (i >= total && i < share.last) positions[i] = 0;
    written += prefix.total;
  }
}
