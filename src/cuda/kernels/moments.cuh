// The statistics of a norm that is folded into the products around it (see ops/moments.h).
#pragma once

#include "common.cuh"

struct Statistics {
  f32 mean, inverse_deviation;
};

struct Moments {
  f32 first, second;

  // Rounding may leave a tiny variance below 0.
  INLINE Statistics statistics(f32 epsilon) const {
    return {first, rsqrtf(fabsf(second - first * first) + epsilon)};
  }
};

template <int N>
INLINE Moments moments_of(const f32 (&values)[N]) {
  Moments sums = {values[0], values[0] * values[0]};
#pragma unroll
  for (int i = 1; i < N; ++i) sums.first += values[i], sums.second += values[i] * values[i];
  return sums;
}

template <int Parts>
INLINE Statistics read_statistics(const f32* parts, f32 epsilon) {
  Moments total = {};
#pragma unroll
  for (int part = 0; part < Parts; ++part) {
    const auto pair = load_pack<2>(parts + 2 * part);
    total.first += pair[0];
    total.second += pair[1];
  }
  return total.statistics(epsilon);
}

// The same, for `Members` neighbouring threads that finish one row: each loads a share. With
// `Defers`, nothing waits for a few such loads until the statistics are asked for.
template <int Parts, int Members, bool Defers>
class SharedMoments {
 public:
  template <class G>
  INLINE void fetch(const G& g, int batch, int row) {
    const f32* parts = g.row_moments(batch, max(row, 0));
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      const int first = (load * Members + threadIdx.x % Members) * kWidth;
      Pack<f32, kWidth> pack = {};
      if (first < 2 * Parts) pack = load_pack<kWidth>(parts + first);
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        const int place = load * kWidth + i;
        held_[place % kHeld] = place < kHeld ? pack[i] : held_[place % kHeld] + pack[i];
      }
    }
  }

  // The whole warp must ask.
  template <class G>
  INLINE Statistics statistics(const G& g) const {
    Moments total = {held_[0], held_[1]};
#pragma unroll
    for (int i = 2; i < kHeld; i += 2) total.first += held_[i], total.second += held_[i + 1];
#pragma unroll
    for (int mask = 1; mask < Members; mask *= 2) {
      total.first += __shfl_xor_sync(~0U, total.first, mask);
      total.second += __shfl_xor_sync(~0U, total.second, mask);
    }
    return total.statistics(g.epsilon());
  }

 private:
  static constexpr int kWidth = Parts % 2 == 0 ? 4 : 2;
  static constexpr int kLoads = (2 * Parts + Members * kWidth - 1) / (Members * kWidth);
  static constexpr int kHeld = !Defers || Parts == 0 ? 2 : (kLoads < 3 ? kLoads : 3) * kWidth;

  f32 held_[kHeld];
};

// `g.finish`, if the vector is `inside` the result. The whole warp must call this, and neighbouring
// threads have neighbouring vectors: kChunkVectors of them add up the moments of one chunk.
template <class G>
INLINE void finish_vector(const G& g, bool inside, int batch, int row, int vector,
                          const typename G::ColumnOperands& shared, const typename G::Operands& own,
                          const typename G::Sum (&sums)[G::kLanes]) {
  if constexpr (G::kChunkVectors == 0) {
    if (inside) g.finish(batch, row, vector, shared, own, sums);
  } else {
    Moments mine = {};
    if (inside) mine = g.finish(batch, row, vector, shared, own, sums);
    const int which = threadIdx.x % 2;
    f32 moment = which ? mine.second : mine.first;
    moment += __shfl_xor_sync(~0U, which ? mine.first : mine.second, 1);
    if (G::kChunkVectors == 4) moment += __shfl_xor_sync(~0U, moment, 2);
    if (inside && threadIdx.x % G::kChunkVectors < 2)
      g.store_moment(batch, row, vector / G::kChunkVectors, which, moment);
  }
}
