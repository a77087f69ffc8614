// The statistics of a norm that is folded into the products around it (see ops/moments.h).
#pragma once

#include "common.cuh"

struct Statistics {
  f32 mean, inverse_deviation;
};

struct Moments {
  f32 first, second;

  INLINE Moments operator+(const Moments& other) const {
    return {first + other.first, second + other.second};
  }

  // Those of the lane whose number differs by `mask`. The whole warp must ask.
  INLINE Moments across(int mask) const {
    return {__shfl_xor_sync(~0U, first, mask), __shfl_xor_sync(~0U, second, mask)};
  }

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
    for (int mask = 1; mask < Members; mask *= 2) total = total + total.across(mask);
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
#pragma unroll
    for (int mask = 1; mask < G::kChunkVectors; mask *= 2) mine = mine + mine.across(mask);
    if (inside && threadIdx.x % G::kChunkVectors == 0)
      g.store_moments(batch, row, vector / G::kChunkVectors, mine);
  }
}

// The moments that four neighbouring threads add up of one row. Each has a vector of every one of
// `Runs` runs of four vectors.
template <class G, int Runs>
class MomentSums {
 public:
  INLINE void add(int run, const Moments& moments) {
    Moments& sum = sums_[run / kRunsPerChunk];
    sum = run % kRunsPerChunk == 0 ? moments : sum + moments;
  }

  // Calls `store(run, total)` in one thread for each chunk, with a run in which that thread has a
  // vector of it. Neighbours get neighbouring chunks, so they share a sector. The whole warp must
  // call this.
  template <class Store>
  INLINE void collect(Store store) const {
#pragma unroll
    for (int first = 0; first < kSums; first += kSharers) {
      Moments total = trade(sums_[first], sums_[first + 1], 1);
      if constexpr (kSharers == 4)
        total = trade(total, trade(sums_[first + 2], sums_[first + 3], 1), 2);
      store((first + threadIdx.x % kSharers) * kRunsPerChunk, total);
    }
  }

 private:
  static constexpr int kSharers = G::kChunkVectors < 4 ? 2 : 4;
  static constexpr int kRunsPerChunk = G::kChunkVectors > 4 ? G::kChunkVectors / 4 : 1;
  static constexpr int kSums = (Runs / kRunsPerChunk + kSharers - 1) / kSharers * kSharers;

  // Of two lanes, the lower gets the sum of their `lower`, and the other that of their `upper`.
  static INLINE Moments trade(const Moments& lower, const Moments& upper, int mask) {
    const bool is_upper = threadIdx.x & mask;
    const auto pick = [&](bool second) {
      return Moments{second ? upper.first : lower.first, second ? upper.second : lower.second};
    };
    return pick(is_upper) + pick(!is_upper).across(mask);
  }

  Moments sums_[kSums] = {};
};
