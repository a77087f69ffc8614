// The end of a wgmma tile whose sums pass through a little shared memory of each warp's own, so
// that a thread finishes whole vectors of a row. It takes any number of columns.
#pragma once

#include "common.cuh"

// A warp finishes 16 lines from `m0` on, and as many in each further slab of 64. It does so in
// patches of 16 rows by 64 columns, four vectors for each lane.
template <class G, int Slabs>
class StagedEpilogue {
 public:
  using Sum = typename G::Sum;

  INLINE StagedEpilogue(const G& g, int batch, int m0, int n0, char* memory, int warp)
      : g_(g),
        batch_(batch),
        m0_(m0),
        n0_(n0),
        staging_(reinterpret_cast<Sum*>(memory) + warp * 8 * kPitch) {}

  // All at once, or as one piece after another.
  static constexpr int kPieces = 2;
  INLINE void fetch(int piece) { fetch_patch(piece); }
  INLINE void fetch() {
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) fetch(piece);
  }

  INLINE void finish(const Sum (&sums)[Slabs][G::kColumns / 2]) {
#pragma unroll
    for (int patch = 0; patch < kPatches; ++patch) {
      finish_patch(patch, sums[patch % Slabs] + patch / Slabs * 32);
      fetch_patch(patch + kPieces);
    }
  }

 private:
  static constexpr int kChunks = G::kColumns / 64;
  static constexpr int kPatches = kChunks * Slabs;
  static constexpr int kPitch = 72;

  INLINE int column_of(int patch) const {
    return n0_ + patch / Slabs * 64 + threadIdx.x % 8 * G::kLanes;
  }
  INLINE int row_of(int patch, int vector) const {
    return g_.row_of(m0_ + patch % Slabs * 64 + vector * 4 + threadIdx.x % 32 / 8);
  }

  INLINE void fetch_patch(int patch) {
    if (patch >= kPatches) return;
    // Left undefined, they would keep their registers from one tile to the next.
    if (patch % Slabs == 0) columns_[patch / Slabs] = {};
#pragma unroll
    for (auto& operands : operands_[patch]) operands = {};
    const int n = column_of(patch);
    if (n + G::kLanes > g_.columns()) return;
    if (patch % Slabs == 0) columns_[patch / Slabs] = g_.fetch_columns(batch_, n / G::kLanes);
#pragma unroll
    for (int vector = 0; vector < 4; ++vector) {
      const int m = row_of(patch, vector);
      if (m >= 0) operands_[patch][vector] = g_.fetch(batch_, m, n / G::kLanes);
    }
  }

  // Eight rows pass at a time. The two halves of each vector lie 36 words apart, so that neither
  // side has bank conflicts.
  INLINE void finish_patch(int patch, const Sum* sums) const {
    const int lane = threadIdx.x % 32;
    const int n = column_of(patch);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      __syncwarp();
      Sum* mine = staging_ + lane / 4 * kPitch + lane % 4 / 2 * 36 + lane % 2 * 2;
#pragma unroll
      for (int j = 0; j < 8; ++j)
        store_pack(mine + 4 * j, {sums[4 * j + 2 * half], sums[4 * j + 2 * half + 1]});
      __syncwarp();
#pragma unroll
      for (int vector = 2 * half; vector < 2 * half + 2; ++vector) {
        const Sum* from = staging_ + (vector % 2 * 4 + lane / 8) * kPitch + lane % 8 * 4;
        const auto low = load_pack<4>(from);
        const auto high = load_pack<4>(from + 36);
        const Sum values[] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
        const int m = row_of(patch, vector);
        if (m < 0) continue;
        if (n + G::kLanes <= g_.columns()) {
          g_.finish(batch_, m, n / G::kLanes, columns_[patch / Slabs], operands_[patch][vector],
                    values);
        } else {
          g_.finish_edge(batch_, m, n, values);
        }
      }
    }
  }

  const G& g_;
  int batch_, m0_, n0_;
  Sum* staging_;

  // The loops over these are unrolled, so only the patches in flight take registers.
  typename G::ColumnOperands columns_[kChunks];
  typename G::Operands operands_[kPatches][4];
};
