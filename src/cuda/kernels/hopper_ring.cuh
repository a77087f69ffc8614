// The ring of stages of a block that takes many tiles in turn. One thread fills it by TMA, and
// warpgroups multiply from it. The kCluster blocks of a cluster each copy their part of a common B
// into all of them.
#pragma once

#include "hopper.cuh"

namespace hopper {

// `Readers` warps of each block use a stage.
template <class G, int Readers>
class TileRing {
 public:
  using Position = RingPosition<G::kStages>;
  static constexpr int kBytes = G::kStages * Stage<G>::kBytes;

  INLINE TileRing(const G& g, const TensorMap& a, const TensorMap& b, char* memory)
      : g_(g), a_(a), b_(b), base_(shared_address(memory)) {}

  // All threads call this first.
  INLINE void set_up(bool is_producer) const {
    if (is_producer && elect_one()) {
      prefetch(a_);
      prefetch(b_);
      init_ring_barriers<G::kStages>(full(0), Readers * G::kCluster);
      G::kCluster > 1 ? publish_barriers() : fence_async_proxy();
    }
    G::kCluster > 1 ? meet_cluster() : __syncthreads();
  }

  // Copies the operands of the tiles `first`, `first + stride`, ... below `end`.
  // `tile_at(number)` has copy_a(copy, step) and copy_b(copy, step).
  template <class TileAt>
  INLINE void produce(u32 first, u32 stride, u32 end, TileAt tile_at) const {
    g_.prefetch_weights();
    wait_for_previous_kernel();
    Position at;
    for (u32 number = first; number < end; number += stride) {
      const auto tile = tile_at(number);
      for (int step = 0; step < g_.steps(); ++step, at.next()) {
        const u32 to = base_ + at.stage * Stage<G>::kBytes;
        wait(empty(at.stage), at.parity ^ 1);
        arrive_expecting(full(at.stage), Stage<G>::kCopiedBytes);
        tile.copy_a({a_, to, full(at.stage)}, step);
        tile.copy_b({b_, to + Stage<G>::kBOffset, full(at.stage), G::kCluster}, step);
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

  // One tile's products for the lines from `my_lines` on. `meanwhile(step)` runs beside each of the
  // first `BusySteps`, which the tile must have, and `all_issued()` beside the last.
  template <int BusySteps, int Slabs, class Meanwhile, class Issued>
  INLINE void multiply(typename G::Sum (&sums)[Slabs][G::kColumns / 2], int my_lines, Position& at,
                       Meanwhile meanwhile, Issued all_issued) const {
    const u64 first_a = operand_descriptor<G::kRowBytes>(base_ + my_lines * G::kRowBytes);
    const u64 first_b = operand_descriptor<G::kRowBytes>(base_ + Stage<G>::kBOffset);
    // A first step of its own shows the compiler that the last tile's sums are done with.
    constexpr int kApart = BusySteps > 1 ? BusySteps : 1;
    int previous = 0;
    const auto take_step = [&](int step) {
      wait(full(at.stage), at.parity);
      wgmma_fence();
      const u32 offset = at.stage * Stage<G>::kBytes;
      Stage<G>::multiply(sums, advance(first_a, offset), advance(first_b, offset), step);
      wgmma_commit();
      wgmma_wait<1>();
      if (step > 0) release(previous);
      previous = at.stage;
      at.next();
    };
#pragma unroll
    for (int step = 0; step < kApart; ++step) {
      take_step(step);
      if (step < BusySteps) meanwhile(step);
    }
#pragma unroll 1
    for (int step = kApart; step < g_.steps(); ++step) take_step(step);
    all_issued();
    wgmma_wait<0>();
    release(previous);
    pin(sums);
  }

 private:
  INLINE u32 full(int stage) const { return base_ + G::kBarrierOffset + 8 * stage; }
  INLINE u32 empty(int stage) const { return full(G::kStages + stage); }

  INLINE void release(int stage) const {
    const int lane = threadIdx.x % 32;
    if (lane < G::kCluster)
      G::kCluster > 1 ? arrive_in_peer(empty(stage), lane) : arrive(empty(stage));
  }

  const G& g_;
  const TensorMap &a_, &b_;
  u32 base_;
};

}  // namespace hopper
