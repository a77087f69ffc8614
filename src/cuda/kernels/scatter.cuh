// op::Scatter. A block takes a share of the result, and looks through all targets for those in it.
// One thread makes every write to an element, in the order of the updates, so there is no race.
#pragma once

#include "functions.cuh"
#include "prefix.cuh"

template <int Threads, class T, class Combine>
INLINE void scatter(T* result, const T* data, const i64* targets, const T* updates, i64 rows,
                    i64 width, i64 count, Combine combine) {
  struct Hit {
    i64 start;   // in the result
    i64 source;  // in the updates
  };
  __shared__ Hit hits[Threads];

  const Share share = share_of_block(rows * width);
  if (share.first == share.last) return;
#pragma unroll 4
  for (i64 i = share.first + threadIdx.x; i < share.last; i += Threads) result[i] = data[i];

  const i64 first_row = share.first / width;
  const i64 last_row = (share.last - 1) / width;
  for (i64 tile = 0; tile < count; tile += Threads) {
    const i64 update = tile + threadIdx.x;
    const i64 target = update < count ? targets[update] : -1;
    const bool is_hit = target >= first_row && target <= last_row;
    // This barrier also keeps the last tile's hits until all have read them.
    if (!__syncthreads_or(is_hit)) continue;
    const Prefix<i32> prefix = count_in_block<Threads>(is_hit ? 1 : 0);
    if (is_hit) hits[prefix.before] = {target * width, update * width};
    __syncthreads();

    for (int number = 0; number < prefix.total; ++number) {
      const Hit hit = hits[number];
      const i64 first = fn::max(hit.start, share.first);
      const i64 last = fn::min(hit.start + width, share.last);
      const i64 own = first + ((share.first + threadIdx.x - first) & (Threads - 1));
      for (i64 i = own; i < last; i += Threads)
        result[i] = combine(result[i], updates[hit.source + i - hit.start]);
    }
  }
}
