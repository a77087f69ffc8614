// The implicit GEMM of hopper_gemm.cuh for large problems: one block stays on each multiprocessor
// and works through many tiles, so the copies for the next tile run during this one's epilogue.
//
// kWarpgroups multiply. Either they share the rows of each tile, or, with kAlternating, two of them
// take tiles in turn, and one's epilogue hides behind the other's products. The kCluster blocks of
// a cluster take tiles that lie above each other.
#pragma once

#include "hopper_ring.cuh"
#include "register_epilogue.cuh"
#include "staged_epilogue.cuh"

namespace hopper {

template <class G>
class PersistentGemm {
 public:
  INLINE PersistentGemm(const G& g, const TensorMap& a, const TensorMap& b, char* memory)
      : g_(g),
        memory_(memory),
        ring_(g, a, b, memory),
        column_tiles_((g.columns() + G::kColumns - 1) / G::kColumns),
        row_tiles_((g.lines() + G::kRows * G::kCluster - 1) / (G::kRows * G::kCluster)),
        tiles_(g.batches() * row_tiles_ * column_tiles_) {}

  INLINE void run() const {
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    ring_.set_up(warp == kConsumerWarps);
    if (warp >= kConsumerWarps) {
      asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(G::kWarpgroups == 2 ? 40 : 32));
      if (warp == kConsumerWarps && elect_one())
        ring_.produce(first_tile(), tile_stride(), tiles_, [&](u32 turn) { return tile_at(turn); });
    } else {
      asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(G::kWarpgroups == 2 ? 232 : 160));
      consume(warp);
    }
  }

 private:
  static constexpr int kConsumerWarps = 4 * G::kWarpgroups;
  static constexpr int kSlabs =
      G::kRows / (G::kAlternating ? 64 : 64 * G::kWarpgroups);  // of 64 rows, for a warpgroup

  // What the sums and the epilogue's own work leave of a thread's registers.
  static constexpr int kOperandBytes =
      4 * ((G::kWarpgroups == 2 ? 192 : 128) - kSlabs * G::kColumns / 2);

  using Ring = TileRing<G, G::kAlternating ? 4 : kConsumerWarps>;

  struct Tile {
    const G& g;
    int batch, m0, n0;

    // A block whose tile lies below the last row still copies its part of B.
    INLINE void copy_a(const Copy& copy, int step) const {
      g.copy_a(copy, batch, min(m0, (g.lines() - 1) / G::kRows * G::kRows), step);
    }
    INLINE void copy_b(const Copy& copy, int step) const {
      const int first = rank() * (G::kColumns / G::kCluster);
      g.copy_b(copy.shifted(first * G::kRowBytes), batch, n0 + first, step);
    }
  };

  static INLINE u32 rank() { return blockIdx.x % G::kCluster; }
  INLINE u32 first_tile() const { return blockIdx.x / G::kCluster; }
  INLINE u32 tile_stride() const { return gridDim.x / G::kCluster; }

  INLINE Tile tile_at(u32 turn) const {
    const u32 number = g_.hints.order(turn, tiles_);
    const u32 line = number / column_tiles_;
    return {g_, static_cast<int>(G::kBatched ? line / row_tiles_ : 0),
            static_cast<int>(((G::kBatched ? line % row_tiles_ : line) * G::kCluster + rank()) *
                             G::kRows),
            static_cast<int>(number % column_tiles_ * G::kColumns)};
  }

  INLINE void consume(int warp) const {
    const int group = warp / 4;
    const int my_rows = G::kAlternating ? 0 : group * kSlabs * 64;
    const u32 stride = tile_stride() * (G::kAlternating ? 2 : 1);
    typename Ring::Position at;
    if (G::kAlternating && group == 1) at.skip(g_.steps());
    wait_for_previous_kernel();

    for (u32 number = first_tile() + (G::kAlternating ? group * tile_stride() : 0); number < tiles_;
         number += stride) {
      const Tile tile = tile_at(number);
      auto epilogue = start_epilogue(tile, tile.m0 + my_rows + warp % 4 * 16, warp);

      // All at once, its loads would hold up the first products, unless another's are under way.
      constexpr int kPieces = decltype(epilogue)::kPieces;
      constexpr int kBusySteps = !G::kAlternating && G::kLeastSteps >= kPieces + 2 ? kPieces : 0;
      if (kBusySteps == 0) epilogue.fetch();

      typename G::Sum sums[kSlabs][G::kColumns / 2];
      if (G::kAlternating && number != first_tile())
        asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory");
      ring_.template multiply<kBusySteps>(
          sums, my_rows, at, [&](int piece) { epilogue.fetch(piece); },
          [&] {
            if (G::kAlternating && number + tile_stride() < tiles_)
              asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
          });
      if (G::kAlternating) at.skip(g_.steps());
      epilogue.finish(sums);
    }
  }

  INLINE auto start_epilogue(const Tile& tile, int m0, int warp) const {
    if constexpr (G::kInterleaved) {
      return RegisterEpilogue<G, kSlabs, kOperandBytes>(g_, tile.batch, m0, tile.n0,
                                                        G::kRows * G::kCluster);
    } else {
      return StagedEpilogue<G, kSlabs>(g_, tile.batch, m0, tile.n0, memory_ + Ring::kBytes, warp);
    }
  }

  const G& g_;
  char* memory_;
  Ring ring_;
  u32 column_tiles_, row_tiles_, tiles_;
};

template <class G>
INLINE void persistent_gemm(const G& g, const TensorMap& a, const TensorMap& b) {
  extern __shared__ __align__(1024) char gemm_memory[];
  PersistentGemm<G>(g, a, b, gemm_memory).run();
}

}  // namespace hopper
