// Two GEMMs of hopper_gemm.cuh in one kernel, whose copies share a ring. The first's result reaches
// the second without passing through memory, in one of two ways:
//
// - With kFeeds, it is the second's operand A. Each warpgroup writes its 64 rows to shared memory,
//   a tile of columns at a time. Either the first has several kTiles, and the second adds up
//   over them, as in an MLP; or the second has, as when it widens a bottleneck.
// - Without, it is read by the second's epilogue, as a shortcut is. Both have the same tile, so
//   each thread keeps its own vectors.
//
// `First` also has the sizes of the shared memory's parts.
#pragma once

#include "hopper.cuh"
#include "register_epilogue.cuh"

namespace hopper {

template <class First, class Second>
class Pair {
 public:
  struct Maps {
    const TensorMap &first_a, &first_b, &second_a, &second_b;
  };

  INLINE Pair(const First& first, const Second& second, char* memory)
      : first_(first), second_(second), memory_(memory), ring_(shared_address(memory)) {
    constexpr int kMyColumns = Second::kColumns * Second::kTiles;
    const u32 shares = (second.columns() + kMyColumns - 1) / kMyColumns;
    m0_ = first.hints.block() / shares * First::kRows;
    n0_ = first.hints.block() % shares * kMyColumns;
  }

  INLINE void run(const Maps& maps) {
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    if (warp == kConsumerWarps && elect_one()) {
      prefetch(maps.first_a);
      prefetch(maps.first_b);
      prefetch(maps.second_b);
      if (!kFeeds) prefetch(maps.second_a);
      init_ring_barriers<kStages>(full(0), kConsumerWarps);
      fence_async_proxy();
    }
    __syncthreads();

    if (warp < kConsumerWarps) {
      warp_ = warp;
      consume();
    } else if (elect_one()) {
      produce<true>(maps);
      second_.prefetch_weights();
      wait_for_previous_kernel();
      produce<false>(maps);
      first_.hints.prefetch();
    }
  }

 private:
  using Position = RingPosition<First::kStages>;
  using FirstEpilogue = RegisterEpilogue<First, 1, 160>;
  using SecondEpilogue = RegisterEpilogue<Second, 1, 160>;
  using Result = typename First::Result;
  static constexpr bool kFeeds = First::kFeeds;
  static constexpr int kStages = First::kStages;
  static constexpr int kConsumerWarps = First::kRows / 16;
  static constexpr int kLinkBytes = sizeof(Result) / First::kLanes;
  static constexpr int kStepsPerTile = First::kColumns * kLinkBytes / Second::kRowBytes;
  static constexpr int kSecondBOffset = kFeeds ? 0 : Stage<Second>::kBOffset;

  INLINE u32 stage_address(int stage) const { return ring_ + stage * First::kStageBytes; }
  INLINE u32 full(int stage) const { return ring_ + First::kBarrierOffset + 8 * stage; }
  INLINE u32 empty(int stage) const { return full(kStages + stage); }
  INLINE u32 link_offset() const {
    return kStages * First::kStageBytes + warp_ / 4 * 64 * First::kColumns * kLinkBytes;
  }

  INLINE int first_column(int tile) const { return kFeeds ? tile * First::kColumns : n0_; }

  // The second's steps that follow tile `tile` of the first start here.
  INLINE int second_step(int tile) const {
    return tile == First::kTiles ? second_.steps() : tile * kStepsPerTile;
  }

  // The `Early` pass starts the weights of the ring's first round, and the other all the rest.
  template <bool Early>
  INLINE void produce(const Maps& maps) const {
    Position at;
    int count = 0;
    const auto fill = [&](int bytes, auto copy_a, auto copy_b) {
      if (Early == (count++ < kStages)) {
        if (!Early) wait(empty(at.stage), at.parity ^ 1);
        arrive_expecting(full(at.stage), bytes);
        copy_b(stage_address(at.stage), full(at.stage));
      }
      if (!Early) copy_a(stage_address(at.stage), full(at.stage));
      at.next();
    };
    for (int tile = 0; tile < First::kTiles; ++tile) {
      for (int step = 0; step < first_.steps(); ++step) {
        if (Early && count >= kStages) return;
        fill(
            Stage<First>::kCopiedBytes,
            [&](u32 to, u32 barrier) { first_.copy_a({maps.first_a, to, barrier}, 0, m0_, step); },
            [&](u32 to, u32 barrier) {
              first_.copy_b({maps.first_b, to + Stage<First>::kBOffset, barrier}, 0,
                            first_column(tile), step);
            });
      }
      for (int n = n0_; n < n0_ + Second::kTiles * Second::kColumns; n += Second::kColumns) {
        for (int step = second_step(tile); step < second_step(tile + 1); ++step) {
          if (Early && count >= kStages) return;
          fill(
              kFeeds ? Stage<Second>::kTapBytes : Stage<Second>::kCopiedBytes,
              [&](u32 to, u32 barrier) {
                if (!kFeeds) second_.copy_a({maps.second_a, to, barrier}, 0, m0_, step);
              },
              [&](u32 to, u32 barrier) {
                second_.copy_b({maps.second_b, to + kSecondBOffset, barrier}, 0, n, step);
              });
        }
      }
    }
  }

  INLINE void consume() {
    FirstEpilogue epilogue = first_epilogue(0);
    if constexpr (!kFeeds) {
      SecondEpilogue last = second_epilogue(0);
      wait_for_previous_kernel();
      epilogue.fetch();
      last.fetch();
      Result kept[FirstEpilogue::kChunks][2];
      run_first(epilogue, [&](int chunk, int i, const Result& result) { kept[chunk][i] = result; });
      typename SecondEpilogue::Sums sums;
      multiply_second(0, sums);
      last.finish(sums, [&](int chunk, int i, auto& operands) { operands.given = kept[chunk][i]; });
    } else if constexpr (First::kTiles == 1) {
      SecondEpilogue next = second_epilogue(0);
      wait_for_previous_kernel();
      epilogue.fetch();
      next.fetch();
      feed(epilogue);
      finish_tiles<0>(next);
    } else {
      wait_for_previous_kernel();
      typename SecondEpilogue::Sums sums;
#pragma unroll 1
      for (int tile = 0; tile < First::kTiles; ++tile) {
        FirstEpilogue each = first_epilogue(tile);
        each.fetch();
        feed(each);
        multiply_second(tile, sums);
      }
      SecondEpilogue last = second_epilogue(0);
      last.fetch();
      last.finish(sums);
    }
  }

  INLINE FirstEpilogue first_epilogue(int tile) const {
    return FirstEpilogue(first_, 0, m0_ + warp_ * 16, first_column(tile));
  }
  INLINE SecondEpilogue second_epilogue(int tile) const {
    return SecondEpilogue(
        second_, 0, m0_ + warp_ * 16, n0_ + tile * Second::kColumns,
        [&](int line) { return first_.row_of(line); }, fills_tiles(first_, First::kRows));
  }

  template <class Take>
  INLINE void run_first(FirstEpilogue& epilogue, Take take) {
    typename FirstEpilogue::Sums sums;
    multiply<First>(0, first_.steps(), Stage<First>::kBOffset, sums,
                    [&](int, u32 stage) { return stage + warp_ / 4 * 64 * First::kRowBytes; });
    if (First::kTiles > 1) sync_warpgroup(warp_ / 4);  // all are done with the tile before
    epilogue.hand_on(sums, Result{}, First::kKeeps && (!kFeeds || n0_ == 0), take);
  }

  INLINE void feed(FirstEpilogue& epilogue) {
    run_first(epilogue, [&](int chunk, int i, const Result& result) {
      const u32 offset = operand_offset<Second::kRowBytes, 64>(
          warp_ % 4 * 16 + FirstEpilogue::line(i), FirstEpilogue::column(chunk) * kLinkBytes);
      *reinterpret_cast<typename Result::Bits*>(memory_ + link_offset() + offset) = result.bits;
    });
    fence_async_proxy();
    sync_warpgroup(warp_ / 4);
  }

  // Each tile's operands are on their way during the tile before.
  template <int Tile>
  INLINE void finish_tiles(SecondEpilogue& epilogue) {
    typename SecondEpilogue::Sums sums;
    if constexpr (Tile + 1 < Second::kTiles) {
      SecondEpilogue next = second_epilogue(Tile + 1);
      next.fetch();
      multiply_second(0, sums);
      epilogue.finish(sums);
      finish_tiles<Tile + 1>(next);
    } else {
      multiply_second(0, sums);
      epilogue.finish(sums);
    }
  }

  INLINE void multiply_second(int tile, typename SecondEpilogue::Sums& sums) {
    const int begin = second_step(tile);
    multiply<Second>(begin, second_step(tile + 1), kSecondBOffset, sums, [&](int step, u32 stage) {
      return kFeeds ? ring_ + link_offset() + (step - begin) * 64 * Second::kRowBytes
                    : stage + warp_ / 4 * 64 * Second::kRowBytes;
    });
  }

  // `a_address(step, stage)` says where operand A lies.
  template <class G, class Address>
  INLINE void multiply(int begin, int end, u32 b_offset,
                       typename G::Sum (&sums)[1][G::kColumns / 2], Address a_address) {
    int previous = 0;
    for (int step = begin; step < end; ++step, at_.next()) {
      const u32 stage = stage_address(at_.stage);
      wait(full(at_.stage), at_.parity);
      wgmma_fence();
      Stage<G>::multiply(sums, operand_descriptor<G::kRowBytes>(a_address(step, stage)),
                         operand_descriptor<G::kRowBytes>(stage + b_offset), step);
      wgmma_commit();
      wgmma_wait<1>();
      if (step > begin) release(previous);
      previous = at_.stage;
    }
    wgmma_wait<0>();
    release(previous);
    pin(sums);
  }

  INLINE void release(int stage) const {
    if (threadIdx.x % 32 == 0) arrive(empty(stage));
  }

  const First& first_;
  const Second& second_;
  char* memory_;
  u32 ring_;
  int m0_, n0_, warp_;
  Position at_;
};

template <class First, class Second>
INLINE void gemm_pair(const First& first, const Second& second, const TensorMap& first_a,
                      const TensorMap& first_b, const TensorMap& second_a,
                      const TensorMap& second_b) {
  extern __shared__ __align__(1024) char pair_memory[];
  Pair<First, Second>(first, second, pair_memory).run({first_a, first_b, second_a, second_b});
}

}  // namespace hopper
