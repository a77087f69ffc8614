// The attention of attention.cuh on wgmma. Each of kWarpgroups takes 64 queries. The copy engine
// brings Q, K and V in boxes of 64 elements a row, with zeros past the end of each axis.
//
// Where all keys and values fit in the ring, they stay there while the block takes kTurns tiles of
// queries. Beside the scores and the epilogue, `G` has copy_queries, copy_keys, copy_values,
// multiply_keys and multiply_values.
#pragma once

#include "hopper.cuh"
#include "running_softmax.cuh"

namespace hopper {

// The products of a warpgroup's 64 queries with a tile of keys. Both lie in boxes of 64 elements a
// row.
template <class G>
INLINE void multiply_keys(f32 (&scores)[G::kKeys / 8][4], u32 queries, u32 query_box_bytes,
                          u32 keys) {
  const u64 a = operand_descriptor<128>(queries);
  const u64 b = operand_descriptor<128>(keys);
  wgmma_fence();
#pragma unroll
  for (int k = 0; k < (G::kHeadSize + 15) / 16; ++k) {
    G::multiply_keys(reinterpret_cast<f32(&)[G::kKeys / 2]>(scores),
                     advance(a, k / 4 * query_box_bytes + k % 4 * 32),
                     advance(b, k / 4 * G::kKeys * 128 + k % 4 * 32), k);
  }
  wgmma_commit();
  wgmma_wait<0>();
  pin(scores);
}

// Adds a tile's weighted values, once `await_values()` has returned. Their rows run along N, so
// their descriptor also has the distance from box to box.
template <class G, int Groups, class Await>
INLINE void multiply_values(f32 (&sums)[Groups][4], const f32 (&weights)[G::kKeys / 8][4],
                            u32 values, Await await_values) {
  u32 packed[G::kKeys / 16][4];
#pragma unroll
  for (int k = 0; k < G::kKeys / 16; ++k)
    attention::pack_weights<typename G::Element>(weights[2 * k], weights[2 * k + 1], packed[k]);
  pin(packed);
  if (!G::kOneTile) pin(sums);
  const u64 b = operand_descriptor<128>(values) + (u64{G::kKeys * 128 / 16 - 1} << 16);
  await_values();
  wgmma_fence();
#pragma unroll
  for (int k = 0; k < G::kKeys / 16; ++k) {
    G::multiply_values(reinterpret_cast<f32(&)[4 * Groups]>(sums), packed[k],
                       advance(b, k * 16 * 128), k | !G::kOneTile);
  }
  wgmma_commit();
  wgmma_wait<0>();
  pin(sums);
}

template <class G>
class Attention {
 public:
  INLINE Attention(const G& g, const TensorMap& q, const TensorMap& k, const TensorMap& v,
                   char* memory)
      : g_(g),
        q_(q),
        k_(k),
        v_(v),
        base_(shared_address(memory)),
        warp_(__shfl_sync(~0U, threadIdx.x / 32, 0)) {
    const u32 shares = (g.rows() + G::kTurns * kQueries - 1) / (G::kTurns * kQueries);
    batch_ = g.hints.block() / shares;
    first_query_ = g.hints.block() % shares * G::kTurns * kQueries;
  }

  INLINE void run() const {
    alone([&] {
      prefetch(q_);
      prefetch(k_);
      prefetch(v_);
#pragma unroll
      for (int i = 0; i < kSlots + 2 * G::kStages; ++i) init_barrier(barrier(i), 1);
      fence_async_proxy();
    });
    __syncthreads();
    wait_for_previous_kernel();
    alone([&] {
      copy_queries(0);
#pragma unroll
      for (int tile = 0; tile < G::kStages; ++tile) copy_tile(tile);
      if (kSlots > 1) copy_queries(1);
      g_.hints.prefetch();
    });
#pragma unroll 1
    for (int turn = 0; has_turn(turn); ++turn) {
      attend(turn);
      if (G::kTurns <= kSlots) continue;
      __syncthreads();
      alone([&] { copy_queries(turn + kSlots); });
    }
  }

 private:
  static constexpr int kQueries = 64 * G::kWarpgroups;
  static constexpr int kSlots = G::kTurns > 1 ? 2 : 1;
  static constexpr int kKeyBoxes = (G::kHeadSize + 63) / 64;
  static constexpr int kValueBoxes = (G::kValueSize + 63) / 64;
  static constexpr int kQueryBoxBytes = kQueries * 128;
  static constexpr int kBoxBytes = G::kKeys * 128;
  using Softmax = attention::RunningSoftmax<G, 64 * kValueBoxes>;

  INLINE u32 queries_of(int turn) const {
    return base_ + turn % kSlots * kKeyBoxes * kQueryBoxBytes;
  }
  INLINE u32 stage_address(int stage) const {
    return base_ + kSlots * kKeyBoxes * kQueryBoxBytes +
           stage * (kKeyBoxes + kValueBoxes) * kBoxBytes;
  }
  INLINE u32 keys_of(int tile) const { return stage_address(tile % G::kStages); }
  INLINE u32 values_of(int tile) const { return keys_of(tile) + kKeyBoxes * kBoxBytes; }
  INLINE u32 barrier(int number) const { return stage_address(G::kStages) + 8 * number; }
  INLINE u32 keys_barrier(int tile) const { return barrier(kSlots + tile % G::kStages * 2); }
  INLINE u32 values_barrier(int tile) const { return keys_barrier(tile) + 8; }

  INLINE bool has_turn(int turn) const {
    return turn < G::kTurns && (turn == 0 || first_query_ + turn * kQueries < g_.rows());
  }
  INLINE bool has_tile(int tile) const {
    return tile == 0 || (!G::kOneTile && tile * G::kKeys < g_.depth());
  }

  template <class Work>
  INLINE void alone(Work work) const {
    if (warp_ != 0) return;
    if (elect_one()) work();
    __syncwarp();
  }

  INLINE void copy_queries(int turn) const {
    if (!has_turn(turn)) return;
    arrive_expecting(barrier(turn % kSlots), kKeyBoxes * kQueryBoxBytes);
#pragma unroll
    for (int box = 0; box < kKeyBoxes; ++box) {
      g_.copy_queries({q_, queries_of(turn) + box * kQueryBoxBytes, barrier(turn % kSlots)}, batch_,
                      first_query_ + turn * kQueries, box);
    }
  }

  INLINE void copy_tile(int tile) const {
    if (!has_tile(tile)) return;
    arrive_expecting(keys_barrier(tile), kKeyBoxes * kBoxBytes);
#pragma unroll
    for (int box = 0; box < kKeyBoxes; ++box)
      g_.copy_keys({k_, keys_of(tile) + box * kBoxBytes, keys_barrier(tile)}, batch_,
                   tile * G::kKeys, box);
    arrive_expecting(values_barrier(tile), kValueBoxes * kBoxBytes);
#pragma unroll
    for (int box = 0; box < kValueBoxes; ++box)
      g_.copy_values({v_, values_of(tile) + box * kBoxBytes, values_barrier(tile)}, batch_,
                     tile * G::kKeys, box);
  }

  INLINE void attend(int turn) const {
    const int my_query = first_query_ + turn * kQueries + warp_ * 16;
    const bool has_queries = my_query < g_.rows();
    Softmax softmax(g_, batch_, my_query);
    softmax.fetch(0);
    wait(barrier(turn % kSlots), turn / kSlots % 2);
#pragma unroll 1
    for (int tile = 0; has_tile(tile); ++tile) {
      f32 scores[G::kKeys / 8][4];
      const int parity = tile / G::kStages % 2;
      wait(keys_barrier(tile), parity);
      multiply_keys<G>(scores, queries_of(turn) + warp_ / 4 * 64 * 128, kQueryBoxBytes,
                       keys_of(tile));
      if (has_queries) softmax.weigh(tile * G::kKeys, scores);
      if (has_tile(tile + 1)) softmax.fetch((tile + 1) * G::kKeys);
      multiply_values<G>(softmax.sums, scores, values_of(tile),
                         [&] { wait(values_barrier(tile), parity); });
      if (!has_tile(tile + G::kStages)) continue;
      __syncthreads();
      alone([&] { copy_tile(tile + G::kStages); });
    }
    if (has_queries) softmax.finish();
  }

  const G& g_;
  const TensorMap &q_, &k_, &v_;
  u32 base_;
  int warp_, batch_, first_query_;
};

template <class G>
INLINE void attend(const G& g, const TensorMap& q, const TensorMap& k, const TensorMap& v) {
  extern __shared__ __align__(1024) char attention_memory[];
  Attention<G>(g, q, k, v, attention_memory).run();
}

}  // namespace hopper
