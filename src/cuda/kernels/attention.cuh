// softmax(score(Q K)) V in one pass over the keys, with a running maximum and sum for each query,
// so that the scores never leave registers. Each warp takes 16 queries.
//
// `G` is generated. Beside the epilogue (see tactics/gemm_source.h), whose rows are queries and
// whose depth is the number of keys, it has the type `Element`, the addresses of the rows of Q, K
// and V, and `score`, which applies the model's scale, mask and bias to two keys of two queries.
// With kHasKeyTerm, `key_term` gives the part of a score that all queries share, a KeyTerm.
#pragma once

#include "running_softmax.cuh"

namespace attention {

using namespace ampere;

template <class G>
class Flash {
 public:
  INLINE Flash(const G& g, char* memory) : g_(g), memory_(shared_address(memory)) {
    const u32 tiles = (g.rows() + kQueries - 1) / kQueries;
    batch_ = g.hints.block() / tiles;
    first_query_ = g.hints.block() % tiles * kQueries;
  }

  INLINE void run() {
    if (threadIdx.x == 0) g_.hints.prefetch();
    wait_for_previous_kernel();
    copy_rows<kQueries, G::kHeadSize, kKeyWidth>(
        memory_, first_query_, g_.rows(), [&](int row) { return g_.query_row(batch_, row); });
#pragma unroll
    for (int stage = 0; stage < G::kStages - 1; ++stage) copy_tile(stage);

    const int my_query = first_query_ + threadIdx.x / 32 * 16;
    RunningSoftmax<G, kValueWidth> softmax(g_, batch_, my_query);
    for (int tile = 0; tile * G::kKeys < g_.depth(); ++tile) {
      wait_for_copies<G::kStages - 2>();
      __syncthreads();
      copy_tile(tile + G::kStages - 1);
      if (my_query >= g_.rows()) continue;
      softmax.fetch(tile * G::kKeys);
      if (tile == 0) load_queries();
      f32 scores[G::kKeys / 8][4] = {};
      multiply_keys(tile, scores);
      softmax.weigh(tile * G::kKeys, scores);
      multiply_values(tile, scores, softmax.sums);
    }
    softmax.finish();
  }

 private:
  using Element = typename G::Element;
  static constexpr int kThreads = G::kWarps * 32;
  static constexpr int kQueries = G::kWarps * 16;
  static constexpr int kKeyWidth = (G::kHeadSize + 15) / 16 * 16;
  static constexpr int kValueWidth = (G::kValueSize + 15) / 16 * 16;

  // An odd number of 16-byte units, so that eight rows fall into different banks.
  static constexpr int kKeyPitch = kKeyWidth * 2 + 16;
  static constexpr int kValuePitch = kValueWidth * 2 + 16;

  static INLINE int lane() { return threadIdx.x % 32; }

  INLINE u32 keys_of(int tile) const {
    return memory_ + kQueries * kKeyPitch +
           tile % G::kStages * G::kKeys * (kKeyPitch + kValuePitch);
  }
  INLINE u32 values_of(int tile) const { return keys_of(tile) + G::kKeys * kKeyPitch; }

  // Rows past `count`, and columns from Size to Width, become zeros.
  template <int Rows, int Size, int Width, class Address>
  INLINE void copy_rows(u32 to, int first, int count, Address address) const {
    constexpr int kPerRow = Width / G::kCopyLanes;
#pragma unroll
    for (int turn = 0; turn * kThreads < Rows * kPerRow; ++turn) {
      const u32 slot = turn * kThreads + threadIdx.x;
      if (slot >= Rows * kPerRow) break;
      const int row = slot / kPerRow;
      const int column = slot % kPerRow * G::kCopyLanes;
      const bool inside = first + row < count && column < Size;
      copy_async<G::kCopyLanes * 2>(
          to + row * (Width * 2 + 16) + column * 2,
          address(min(first + row, count - 1)) + (column < Size ? column : 0),
          inside ? G::kCopyLanes * 2 : 0);
    }
  }

  INLINE void copy_tile(int tile) const {
    if (tile * G::kKeys < g_.depth()) {
      copy_rows<G::kKeys, G::kHeadSize, kKeyWidth>(
          keys_of(tile), tile * G::kKeys, g_.depth(),
          [&](int row) { return g_.key_row(batch_, row); });
      copy_rows<G::kKeys, G::kValueSize, kValueWidth>(
          values_of(tile), tile * G::kKeys, g_.depth(),
          [&](int row) { return g_.value_row(batch_, row); });
    }
    commit_copies();
  }

  INLINE void load_queries() {
    const u32 row = memory_ + (threadIdx.x / 32 * 16 + lane() % 16) * kKeyPitch + lane() / 16 * 16;
#pragma unroll
    for (int k = 0; k < kKeyWidth / 16; ++k) load_matrices(queries_[k], row + k * 32);
  }

  INLINE void multiply_keys(int tile, f32 (&scores)[G::kKeys / 8][4]) const {
    const u32 row =
        keys_of(tile) + (lane() % 8 + lane() / 16 * 8) * kKeyPitch + lane() / 8 % 2 * 16;
#pragma unroll
    for (int k = 0; k < kKeyWidth / 16; ++k) {
#pragma unroll
      for (int j = 0; j < G::kKeys / 16; ++j) {
        u32 keys[4];
        load_matrices(keys, row + j * 16 * kKeyPitch + k * 32);
        multiply<Element>(scores[2 * j], queries_[k], keys[0], keys[1]);
        multiply<Element>(scores[2 * j + 1], queries_[k], keys[2], keys[3]);
      }
    }
  }

  INLINE void multiply_values(int tile, const f32 (&weights)[G::kKeys / 8][4],
                              f32 (&sums)[kValueWidth / 8][4]) const {
    const u32 row = values_of(tile) + lane() % 16 * kValuePitch + lane() / 16 * 16;
#pragma unroll
    for (int k = 0; k < G::kKeys / 16; ++k) {
      u32 a[4];
      pack_weights<Element>(weights[2 * k], weights[2 * k + 1], a);
#pragma unroll
      for (int j = 0; j < kValueWidth / 16; ++j) {
        u32 values[4];
        load_transposed_matrices(values, row + k * 16 * kValuePitch + j * 32);
        multiply<Element>(sums[2 * j], a, values[0], values[1]);
        multiply<Element>(sums[2 * j + 1], a, values[2], values[3]);
      }
    }
  }

  const G& g_;
  u32 memory_;
  int batch_, first_query_;
  u32 queries_[kKeyWidth / 16][4];
};

template <class G>
INLINE void flash(const G& g) {
  extern __shared__ __align__(16) char attention_memory[];
  Flash<G>(g, attention_memory).run();
}

// The same with one thread for each result, for the tuner to check against.
template <class G>
INLINE void plain(const G& g) {
  wait_for_previous_kernel();
  const i64 result = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  const int column = result % G::kValueSize;
  const int row = result / G::kValueSize % g.rows();
  const i64 batch = result / G::kValueSize / g.rows();
  if (batch >= g.batches()) return;
  f32 peak = minus_infinity();
  f32 total = 0;
  f32 sum = 0;
  for (int key = 0; key < g.depth(); ++key) {
    f32 product = 0;
    for (int i = 0; i < G::kHeadSize; ++i)
      product += widen(g.query_row(batch, row)[i]) * widen(g.key_row(batch, key)[i]);
    typename G::KeyTerm term = {};
    if constexpr (G::kHasKeyTerm) term = g.key_term(batch, key);
    const f32 score = g.score(batch, row, key, term, product);
    if (score == minus_infinity()) continue;
    const f32 higher = fmaxf(peak, score);
    const f32 shrink = expf(peak - higher);
    const f32 weight = expf(score - higher);
    total = total * shrink + weight;
    sum = sum * shrink + weight * widen(g.value_row(batch, key)[column]);
    peak = higher;
  }
  const f32 values[] = {G::kZeroUndefinedRows && !(total > 0) ? 0 : sum / total};
  g.finish(batch, row, column, g.fetch_columns(batch, column), g.fetch(batch, row, column), values);
}

}  // namespace attention
