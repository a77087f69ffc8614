// softmax(score(Q K)) V in one pass over the keys, with a running maximum and sum for each query,
// so that the scores never leave registers. Each warp takes 16 queries.
//
// `G` is generated. Beside the epilogue (see tactics/gemm_source.h), whose rows are queries and
// whose depth is the number of keys, it has the type `Element`, the addresses of the rows of Q, K
// and V, and `score`, which applies the model's scale, mask and bias to two keys of two queries.
#pragma once

#include "ampere.cuh"
#include "fast_math.cuh"

namespace attention {

using namespace ampere;

INLINE f32 minus_infinity() { return __uint_as_float(0xFF800000U); }

template <class G>
class Flash {
 public:
  INLINE Flash(const G& g, char* memory) : g_(g), memory_(shared_address(memory)) {
    const u32 tiles = (g.rows() + kQueries - 1) / kQueries;
    batch_ = blockIdx.x / tiles;
    first_query_ = blockIdx.x % tiles * kQueries;
  }

  INLINE void run() {
    launch_dependents();
    wait_for_previous_kernel();
    copy_rows<kQueries, G::kHeadSize, kKeyWidth>(
        memory_, first_query_, g_.rows(), [&](int row) { return g_.query_row(batch_, row); });
#pragma unroll
    for (int stage = 0; stage < G::kStages - 1; ++stage) copy_tile(stage);

    const int my_query = first_query_ + threadIdx.x / 32 * 16;
    for (int tile = 0; tile * G::kKeys < g_.depth(); ++tile) {
      wait_for_copies<G::kStages - 2>();
      __syncthreads();
      copy_tile(tile + G::kStages - 1);
      if (my_query >= g_.rows()) continue;
      if (tile == 0) load_queries();
      f32 scores[G::kKeys / 8][4] = {};
      multiply_keys(tile, scores);
      apply_score(my_query + lane() / 4, tile * G::kKeys, scores);
      exponentiate(scores);
      multiply_values(tile, scores);
    }
    finish(my_query + lane() / 4);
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

  // Queries and keys past the ends use the last one's operands, so that every load is in bounds.
  INLINE void apply_score(int query, int first_key, f32 (&scores)[G::kKeys / 8][4]) const {
    const int upper = min(query, g_.rows() - 1);
    const int lower = min(query + 8, g_.rows() - 1);
    const bool whole = first_key + G::kKeys <= g_.depth();
    if (whole) {
#pragma unroll
      for (int j = 0; j < G::kKeys / 8; ++j)
        g_.score_pair(batch_, upper, lower, first_key / 2 + 4 * j + lane() % 4, scores[j]);
      return;
    }
#pragma unroll
    for (int j = 0; j < G::kKeys / 8; ++j) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int key = first_key + 8 * j + lane() % 4 * 2 + i % 2;
        const f32 score =
            g_.score(batch_, i < 2 ? upper : lower, min(key, g_.depth() - 1), scores[j][i]);
        scores[j][i] = key < g_.depth() ? score : minus_infinity();
      }
    }
  }

  INLINE void exponentiate(f32 (&scores)[G::kKeys / 8][4]) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      // A NaN passes fmaxf unseen, and then reaches the sum through its exponential.
      f32 peak = peaks_[half];
#pragma unroll
      for (auto& group : scores) peak = fmaxf(peak, fmaxf(group[2 * half], group[2 * half + 1]));
      peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 1));
      peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 2));
      const f32 shift = peak == minus_infinity() ? 0 : peak;
      const f32 shrink = fast::exp(peaks_[half] - shift);
      peaks_[half] = peak;
      totals_[half] *= shrink;
#pragma unroll
      for (auto& group : sums_) group[2 * half] *= shrink, group[2 * half + 1] *= shrink;
#pragma unroll
      for (auto& group : scores) {
#pragma unroll
        for (int i = 2 * half; i < 2 * half + 2; ++i)
          totals_[half] += group[i] = fast::exp(group[i] - shift);
      }
    }
  }

  INLINE void multiply_values(int tile, const f32 (&weights)[G::kKeys / 8][4]) {
    const u32 row = values_of(tile) + lane() % 16 * kValuePitch + lane() / 16 * 16;
#pragma unroll
    for (int k = 0; k < G::kKeys / 16; ++k) {
      const f32(&left)[4] = weights[2 * k];
      const f32(&right)[4] = weights[2 * k + 1];
      const u32 a[] = {pack_pair<Element>(left[0], left[1]), pack_pair<Element>(left[2], left[3]),
                       pack_pair<Element>(right[0], right[1]),
                       pack_pair<Element>(right[2], right[3])};
#pragma unroll
      for (int j = 0; j < kValueWidth / 16; ++j) {
        u32 values[4];
        load_transposed_matrices(values, row + k * 16 * kValuePitch + j * 32);
        multiply<Element>(sums_[2 * j], a, values[0], values[1]);
        multiply<Element>(sums_[2 * j + 1], a, values[2], values[3]);
      }
    }
  }

  // Neighbouring lanes trade pairs, so that each stores four columns and a row fills its sectors.
  INLINE void finish(int query) {
    const bool odd = lane() % 2;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      f32 total = totals_[half];
      total += __shfl_xor_sync(~0U, total, 1);
      total += __shfl_xor_sync(~0U, total, 2);
      const f32 scale = 1 / total;
      const bool is_zero = G::kZeroUndefinedRows && !(total > 0);
      const int row = query + 8 * half;
#pragma unroll
      for (int j = 0; j < kValueWidth / 16; ++j) {
        f32 values[4];
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const f32 left = is_zero ? 0 : sums_[2 * j][2 * half + i] * scale;
          const f32 right = is_zero ? 0 : sums_[2 * j + 1][2 * half + i] * scale;
          const f32 traded = __shfl_xor_sync(~0U, odd ? left : right, 1);
          values[i] = odd ? traded : left;
          values[i + 2] = odd ? right : traded;
        }
        const int column = 16 * j + (odd ? 8 : 0) + lane() % 4 / 2 * 4;
        if (row >= g_.rows()) continue;
        if (column + 4 <= G::kValueSize) {
          g_.finish(batch_, row, column / 4, g_.fetch_columns(batch_, column / 4),
                    g_.fetch(batch_, row, column / 4), values);
        } else {
          g_.finish_edge(batch_, row, column, values);
        }
      }
    }
  }

  const G& g_;
  u32 memory_;
  int batch_, first_query_;
  u32 queries_[kKeyWidth / 16][4];
  f32 sums_[kValueWidth / 8][4] = {};
  f32 peaks_[2] = {minus_infinity(), minus_infinity()};
  f32 totals_[2] = {};
};

template <class G>
INLINE void flash(const G& g) {
  extern __shared__ __align__(16) char attention_memory[];
  Flash<G>(g, attention_memory).run();
}

// The same with one thread for each result, for the tuner to check against.
template <class G>
INLINE void plain(const G& g) {
  launch_dependents();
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
    const f32 score = g.score(batch, row, key, product);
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
