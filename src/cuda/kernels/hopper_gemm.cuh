// A convolution or matmul on Hopper's tensor cores, as an implicit GEMM.
//
// One warp fills a ring of shared-memory stages by TMA, and a warpgroup for each 64 rows
// multiplies. The kSplit blocks of a cluster each take a share of K, and add their tiles through
// distributed shared memory in a fixed order.
//
// `G` is generated. Beside the sizes and the epilogue (see tactics/gemm_source.h), it has the tile
// kRows by kColumns by kRowBytes, kTaps, kStages, kSplit, kInterleaved, `multiply` (one wgmma), and
// copy_a and copy_b, which start the copies for one step along K.
#pragma once

#include "hopper.cuh"
#include "register_epilogue.cuh"
#include "tile_epilogue.cuh"

namespace hopper {

template <class G>
class Gemm {
 public:
  // It is block `block` of `blocks`.
  INLINE Gemm(const G& g, char* memory, u32 block, u32 blocks)
      : g_(g), memory_(memory), ring_(shared_address(memory)) {
    const u32 column_tiles = (g.columns() + G::kColumns - 1) / G::kColumns;
    const u32 row_tiles = (g.lines() + G::kRows - 1) / G::kRows;
    const u32 tile = g.hints.order(block / G::kSplit, blocks / G::kSplit);
    share_ = block % G::kSplit;
    n0_ = tile % column_tiles * G::kColumns;
    m0_ = (G::kBatched ? tile / column_tiles % row_tiles : tile / column_tiles) * G::kRows;
    batch_ = G::kBatched ? tile / column_tiles / row_tiles : 0;
    first_step_ = g.steps() * share_ / G::kSplit;
    steps_ = g.steps() * (share_ + 1) / G::kSplit - first_step_;
  }

  INLINE void run(const TensorMap& a, const TensorMap& b) {
    const bool producer = __shfl_sync(~0U, threadIdx.x / 32, 0) == kConsumers / 32;
    if (producer && elect_one()) {
      prefetch(a);
      prefetch(b);
      init_ring_barriers<G::kStages>(full(0), kConsumers / 32);
      fence_async_proxy();
    }
    __syncthreads();

    if (producer) {
      if (elect_one()) produce(a, b);
      __syncwarp();
      if (G::kSplit > 1) sync_cluster();
    } else if constexpr (G::kInterleaved) {
      finish_in_registers();
    } else {
      finish_in_shared_tile();
    }
    // A block's tile must outlive its peers' reads.
    if (G::kSplit > 1) meet_cluster();
  }

 private:
  using Sum = typename G::Sum;
  using Tile = SumTile<Sum, G::kColumns>;
  static constexpr int kConsumers = G::kRows * 2;
  static constexpr int kRowBytes = G::kRowBytes;
  static constexpr int kABytes = Stage<G>::kBOffset;
  static constexpr int kStageBytes = Stage<G>::kBytes;
  static constexpr int kMyRows = G::kRows / G::kSplit;

  INLINE u32 stage_address(int stage) const { return ring_ + stage * kStageBytes; }
  INLINE u32 full(int stage) const { return ring_ + G::kBarrierOffset + 8 * stage; }
  INLINE u32 empty(int stage) const { return full(G::kStages + stage); }

  INLINE void produce(const TensorMap& a, const TensorMap& b) const {
    const auto copy_a = [&](int step, int stage) {
      g_.copy_a({a, stage_address(stage), full(stage)}, batch_, m0_, first_step_ + step);
    };
    const auto copy_b = [&](int step, int stage) {
      arrive_expecting(full(stage), Stage<G>::kCopiedBytes);
      g_.copy_b({b, stage_address(stage) + kABytes, full(stage)}, batch_, n0_, first_step_ + step);
    };
    // Weights depend on no earlier kernel, so they stream in while that one still runs.
    if (!G::kConstantB) wait_for_previous_kernel();
#pragma unroll
    for (int step = 0; step < G::kStages; ++step) {
      if (step < steps_) copy_b(step, step);
    }
    if (steps_ > G::kStages) g_.prefetch_weights();
    if (G::kConstantB) wait_for_previous_kernel();
#pragma unroll
    for (int step = 0; step < G::kStages; ++step) {
      if (step < steps_) copy_a(step, step);
    }
    for (int round = G::kStages, parity = 0; round < steps_; round += G::kStages, parity ^= 1) {
#pragma unroll
      for (int stage = 0; stage < G::kStages; ++stage) {
        if (round + stage >= steps_) break;
        wait(empty(stage), parity);
        copy_b(round + stage, stage);
        copy_a(round + stage, stage);
      }
    }
    g_.hints.prefetch();
  }

  INLINE void finish_in_registers() const {
    RegisterEpilogue<G, 1> epilogue(g_, batch_, m0_ + threadIdx.x / 32 * 16, n0_);
    wait_for_previous_kernel();
    epilogue.fetch();
    Sum sums[1][G::kColumns / 2];
    multiply(sums);
    epilogue.finish(sums);
  }

  INLINE void finish_in_shared_tile() const {
    const int my_first_row = share_ * kMyRows;
    TileEpilogue<G, kConsumers, kMyRows> epilogue(g_, batch_, m0_ + my_first_row, n0_);
    wait_for_previous_kernel();
    epilogue.fetch();
    Sum sums[1][G::kColumns / 2];
    multiply(sums);
    sync_first_threads<kConsumers>();  // from here on, the ring is the tile
#pragma unroll
    for (int j = 0; j < G::kColumns / 8; ++j)
      tile().put(threadIdx.x / 32 * 16, 8 * j, sums[0] + 4 * j);
    G::kSplit > 1 ? sync_cluster() : sync_first_threads<kConsumers>();
    epilogue.finish([&](int row, int column, Sum(&vector)[G::kLanes]) {
#pragma unroll
      for (int share = 0; share < G::kSplit; ++share) {
        const Tile part = {G::kSplit > 1 ? in_peer(tile().sums, share) : tile().sums};
        part.take(my_first_row + row, column, share > 0, vector);
      }
    });
  }

  INLINE void multiply(Sum (&sums)[1][G::kColumns / 2]) const {
    // The shuffle shows the compiler that the descriptors are uniform across the warp.
    const u32 warpgroup = G::kRows > 64 ? __shfl_sync(~0U, threadIdx.x / 128, 0) : 0;
    const u64 first_a = operand_descriptor<kRowBytes>(ring_ + warpgroup * 64 * kRowBytes);
    const u64 first_b = operand_descriptor<kRowBytes>(ring_ + kABytes);
    for (int step = 0, stage = 0, parity = 0, previous = 0; step < steps_; ++step) {
      wait(full(stage), parity);
      wgmma_fence();
      Stage<G>::multiply(sums, advance(first_a, stage * kStageBytes),
                         advance(first_b, stage * kStageBytes), step);
      wgmma_commit();
      wgmma_wait<1>();
      if (step > 0 && threadIdx.x % 32 == 0) arrive(empty(previous));
      previous = stage;
      if (++stage == G::kStages) stage = 0, parity ^= 1;
    }
    wgmma_wait<0>();
    pin(sums);
  }

  INLINE Tile tile() const { return {reinterpret_cast<Sum*>(memory_)}; }

  const G& g_;
  char* memory_;
  u32 ring_;
  int share_, batch_, m0_, n0_, first_step_, steps_;
};

template <class G>
INLINE void gemm(const G& g, const TensorMap& a, const TensorMap& b) {
  extern __shared__ __align__(1024) char gemm_memory[];
  Gemm<G>(g, gemm_memory, blockIdx.x, gridDim.x).run(a, b);
}

// Two independent layers in one launch. The first `first.blocks()` blocks are the first's.
template <class First, class Second>
INLINE void gemms_side_by_side(const First& first, const Second& second, const TensorMap& first_a,
                               const TensorMap& first_b, const TensorMap& second_a,
                               const TensorMap& second_b) {
  extern __shared__ __align__(1024) char gemm_memory[];
  const u32 border = first.blocks();
  if (blockIdx.x < border) {
    Gemm<First>(first, gemm_memory, blockIdx.x, border).run(first_a, first_b);
  } else {
    Gemm<Second>(second, gemm_memory, blockIdx.x - border, gridDim.x - border)
        .run(second_a, second_b);
  }
}

}  // namespace hopper
