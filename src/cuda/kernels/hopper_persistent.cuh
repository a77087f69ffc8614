// The implicit GEMM of hopper_gemm.cuh for large problems: one block stays on each multiprocessor
// and works through many tiles, so the copies for the next tile run during this one's epilogue.
//
// kWarpgroups multiply. Either they share the rows of each tile, or, with kAlternating, two of them
// take tiles in turn, and one's epilogue hides behind the other's products. The kCluster blocks of
// a cluster take tiles that lie above each other; each copies its part of their common B into all
// of them.
#pragma once

#include "hopper.cuh"
#include "register_epilogue.cuh"
#include "staged_epilogue.cuh"

namespace hopper {

template <class G>
class PersistentGemm {
 public:
  INLINE PersistentGemm(const G& g, char* memory)
      : g_(g),
        memory_(memory),
        ring_(shared_address(memory)),
        rank_(blockIdx.x % G::kCluster),
        column_tiles_((g.columns() + G::kColumns - 1) / G::kColumns),
        row_tiles_((g.lines() + G::kRows * G::kCluster - 1) / (G::kRows * G::kCluster)),
        tiles_(g.batches() * row_tiles_ * column_tiles_) {}

  INLINE void run(const TensorMap& a, const TensorMap& b) const {
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    if (warp == kConsumerWarps && elect_one()) {
      prefetch(a);
      prefetch(b);
#pragma unroll
      for (int stage = 0; stage < G::kStages; ++stage) {
        init_barrier(full(stage), 1);
        init_barrier(empty(stage), (G::kAlternating ? 4 : kConsumerWarps) * G::kCluster);
      }
      fence_async_proxy();
    }
    G::kCluster > 1 ? sync_cluster() : __syncthreads();
    launch_dependents();

    if (warp >= kConsumerWarps) {
      asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(G::kWarpgroups == 2 ? 40 : 32));
      if (warp == kConsumerWarps && elect_one()) produce(a, b);
    } else {
      asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(G::kWarpgroups == 2 ? 232 : 160));
      consume(warp);
    }
  }

 private:
  using Sum = typename G::Sum;
  static constexpr int kConsumerWarps = 4 * G::kWarpgroups;
  static constexpr int kRowBytes = G::kRowBytes;
  static constexpr int kABytes = Stage<G>::kBOffset;
  static constexpr int kStageBytes = Stage<G>::kBytes;
  static constexpr int kSlabs =
      G::kRows / (G::kAlternating ? 64 : 64 * G::kWarpgroups);  // of 64 rows, for a warpgroup

  struct Tile {
    int batch, m0, n0;
  };

  using Position = RingPosition<G::kStages>;

  INLINE u32 full(int stage) const { return ring_ + G::kBarrierOffset + 8 * stage; }
  INLINE u32 empty(int stage) const { return full(G::kStages + stage); }
  INLINE u32 first_tile() const { return blockIdx.x / G::kCluster; }
  INLINE u32 tile_stride() const { return gridDim.x / G::kCluster; }

  INLINE Tile tile_at(u32 turn) const {
    const u32 number = g_.hints.order(turn, tiles_);
    const u32 line = number / column_tiles_;
    return {static_cast<int>(G::kBatched ? line / row_tiles_ : 0),
            static_cast<int>(((G::kBatched ? line % row_tiles_ : line) * G::kCluster + rank_) *
                             G::kRows),
            static_cast<int>(number % column_tiles_ * G::kColumns)};
  }

  INLINE void produce(const TensorMap& a, const TensorMap& b) const {
    constexpr int kMyColumns = G::kColumns / G::kCluster;
    g_.prefetch_weights();
    wait_for_previous_kernel();
    Position at;
    for (u32 number = first_tile(); number < tiles_; number += tile_stride()) {
      const Tile tile = tile_at(number);
      // A block whose tile lies below the last row still copies its part of B.
      const int m0 = min(tile.m0, (g_.lines() - 1) / G::kRows * G::kRows);
      for (int step = 0; step < g_.steps(); ++step, at.next()) {
        const u32 to = ring_ + at.stage * kStageBytes;
        wait(empty(at.stage), at.parity ^ 1);
        arrive_expecting(full(at.stage), Stage<G>::kCopiedBytes);
        g_.copy_a({a, to, full(at.stage)}, tile.batch, m0, step);
        g_.copy_b({b, to + kABytes + rank_ * kMyColumns * kRowBytes, full(at.stage), G::kCluster},
                  tile.batch, tile.n0 + rank_ * kMyColumns, step);
      }
    }
    g_.hints.prefetch();
    // A peer's arrival faults once this block has ended. A barrier of the cluster would not do:
    // it overtakes an arrival that is queued behind stores.
    if (G::kCluster > 1) {
      for (int stage = 0; stage < G::kStages; ++stage, at.next())
        wait(empty(at.stage), at.parity ^ 1);
    }
  }

  INLINE void consume(int warp) const {
    const int group = warp / 4;
    const int my_rows = G::kAlternating ? 0 : group * kSlabs * 64;
    const u32 stride = tile_stride() * (G::kAlternating ? 2 : 1);
    Position at;
    if (G::kAlternating && group == 1) at.skip(g_.steps());
    wait_for_previous_kernel();

    for (u32 number = first_tile() + (G::kAlternating ? group * tile_stride() : 0); number < tiles_;
         number += stride) {
      const Tile tile = tile_at(number);
      auto epilogue = start_epilogue(tile, tile.m0 + my_rows + warp % 4 * 16, warp);
      epilogue.fetch();

      Sum sums[kSlabs][G::kColumns / 2];
      if (G::kAlternating && number != first_tile())
        asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory");
      multiply(sums, my_rows, at, [&] {
        if (G::kAlternating && number + tile_stride() < tiles_)
          asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
      });
      if (G::kAlternating) at.skip(g_.steps());
      epilogue.finish(sums);
    }
  }

  INLINE auto start_epilogue(const Tile& tile, int m0, int warp) const {
    if constexpr (G::kInterleaved) {
      return RegisterEpilogue<G, kSlabs, G::kWarpgroups == 2 ? 256 : 160>(g_, tile.batch, m0,
                                                                          tile.n0);
    } else {
      return StagedEpilogue<G, kSlabs>(g_, tile.batch, m0, tile.n0,
                                       memory_ + G::kStages * kStageBytes, warp);
    }
  }

  template <class Issued>
  INLINE void multiply(Sum (&sums)[kSlabs][G::kColumns / 2], int my_rows, Position& at,
                       Issued all_issued) const {
    const u64 first_a = operand_descriptor<kRowBytes>(ring_ + my_rows * kRowBytes);
    const u64 first_b = operand_descriptor<kRowBytes>(ring_ + kABytes);
    int previous = 0;
#pragma unroll 1
    for (int step = 0; step < g_.steps(); ++step, at.next()) {
      wait(full(at.stage), at.parity);
      wgmma_fence();
      const u32 offset = at.stage * kStageBytes;
      Stage<G>::multiply(sums, advance(first_a, offset), advance(first_b, offset), step);
      wgmma_commit();
      wgmma_wait<1>();
      if (step > 0) release(previous);
      previous = at.stage;
    }
    all_issued();
    wgmma_wait<0>();
    release(previous);
    pin(sums);
  }

  INLINE void release(int stage) const {
    const int lane = threadIdx.x % 32;
    if (lane < G::kCluster)
      G::kCluster > 1 ? arrive_in_peer(empty(stage), lane) : arrive(empty(stage));
  }

  const G& g_;
  char* memory_;
  u32 ring_, rank_, column_tiles_, row_tiles_, tiles_;
};

template <class G>
INLINE void persistent_gemm(const G& g, const TensorMap& a, const TensorMap& b) {
  extern __shared__ __align__(1024) char gemm_memory[];
  PersistentGemm<G>(g, gemm_memory).run(a, b);
}

}  // namespace hopper
