// The softmax of an attention whose keys come in tiles, in the registers of the tensor cores'
// results. A warp has 16 queries, and a running maximum and sum for each.
#pragma once

#include "ampere.cuh"
#include "fast_math.cuh"

namespace attention {

INLINE f32 minus_infinity() { return __uint_as_float(0xFF800000U); }

// The weights of 16 keys, as the left operand of their product with the values.
template <class Element>
INLINE void pack_weights(const f32 (&left)[4], const f32 (&right)[4], u32 (&packed)[4]) {
  packed[0] = ampere::pack_pair<Element>(left[0], left[1]);
  packed[1] = ampere::pack_pair<Element>(left[2], left[3]);
  packed[2] = ampere::pack_pair<Element>(right[0], right[1]);
  packed[3] = ampere::pack_pair<Element>(right[2], right[3]);
}

template <class G, int ValueWidth>
class RunningSoftmax {
 public:
  INLINE RunningSoftmax(const G& g, int batch, int first_query)
      : g_(g), batch_(batch), query_(first_query + lane() / 4) {}

  // Comes before each `weigh`. The lanes share out what the scores read for each key, such as a
  // mask.
  INLINE void fetch(int first_key) {
    if constexpr (G::kHasKeyTerm) {
#pragma unroll
      for (int i = 0; i < kHeldTerms; ++i)
        key_terms_[i] = g_.key_term(batch_, min(first_key + 32 * i + lane(), g_.depth() - 1));
    }
  }

  // Turns products into weights, and rescales `sums` to match them.
  INLINE void weigh(int first_key, f32 (&scores)[G::kKeys / 8][4]) {
    apply_score(G::kOneTile ? 0 : first_key, scores);
    exponentiate(scores);
  }

  // Neighbouring lanes trade pairs, so that each stores four columns and a row fills its sectors.
  INLINE void finish() const {
    const bool odd = lane() % 2;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Divisor divide = divisor(half);
      const int row = query_ + 8 * half;
#pragma unroll
      for (int j = 0; j < (G::kValueSize + 15) / 16; ++j) {
        f32 values[4];
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const f32 left = divide(sums[2 * j][2 * half + i]);
          const f32 right = divide(sums[2 * j + 1][2 * half + i]);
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

  // The same, where the values' columns were interleaved as register_epilogue.cuh says.
  INLINE void finish_interleaved() const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Divisor divide = divisor(half);
      const int row = query_ + 8 * half;
#pragma unroll
      for (int chunk = 0; chunk < G::kValueSize / 32; ++chunk) {
        f32 values[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) values[i] = divide(sums[4 * chunk + i / 2][2 * half + i % 2]);
        const int vector = 4 * chunk + lane() % 4;
        if (row < g_.rows())
          g_.finish(batch_, row, vector, g_.fetch_columns(batch_, vector),
                    g_.fetch(batch_, row, vector), values);
      }
    }
  }

  f32 sums[ValueWidth / 8][4] = {};  // of the weighted values

 private:
  using KeyTerm = typename G::KeyTerm;
  static constexpr int kHeldTerms = (G::kKeys + 31) / 32;

  struct Divisor {
    f32 scale;
    bool is_zero;

    INLINE f32 operator()(f32 sum) const { return is_zero ? 0 : sum * scale; }
  };

  static INLINE int lane() { return threadIdx.x % 32; }

  INLINE Divisor divisor(int half) const {
    f32 total = totals_[half];
    total += __shfl_xor_sync(~0U, total, 1);
    total += __shfl_xor_sync(~0U, total, 2);
    return {1 / total, G::kZeroUndefinedRows && !(total > 0)};
  }

  // Of this thread's key `i` among the eight of `group`.
  INLINE KeyTerm key_term(int group, int i) const {
    if constexpr (!G::kHasKeyTerm) return {};
    return __shfl_sync(~0U, key_terms_[group / 4], group % 4 * 8 + lane() % 4 * 2 + i);
  }

  // Queries and keys past the ends use the last one's operands, so that every load is in bounds.
  INLINE void apply_score(int first_key, f32 (&scores)[G::kKeys / 8][4]) const {
    const int upper = min(query_, g_.rows() - 1);
    const int lower = min(query_ + 8, g_.rows() - 1);
    const auto score_group = [&](int j) {
      g_.score_pair(batch_, upper, lower, first_key / 2 + 4 * j + lane() % 4, key_term(j, 0),
                    key_term(j, 1), scores[j]);
    };
    if (first_key + G::kKeys <= g_.depth()) {
#pragma unroll
      for (int j = 0; j < G::kKeys / 8; ++j) score_group(j);
      return;
    }
#pragma unroll
    for (int j = 0; j < G::kKeys / 8; ++j) {
      if (first_key + 8 * j + 8 <= g_.depth()) {
        score_group(j);
        continue;
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int key = first_key + 8 * j + lane() % 4 * 2 + i % 2;
        const f32 score = g_.score(batch_, i < 2 ? upper : lower, min(key, g_.depth() - 1),
                                   key_term(j, i % 2), scores[j][i]);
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
      if (!G::kOneTile) {
        const f32 shrink = fast::exp(peaks_[half] - shift);
        totals_[half] *= shrink;
#pragma unroll
        for (auto& group : sums) group[2 * half] *= shrink, group[2 * half + 1] *= shrink;
      }
      peaks_[half] = peak;
#pragma unroll
      for (auto& group : scores) {
#pragma unroll
        for (int i = 2 * half; i < 2 * half + 2; ++i)
          totals_[half] += group[i] = fast::exp(group[i] - shift);
      }
    }
  }

  const G& g_;
  int batch_, query_;
  f32 peaks_[2] = {minus_infinity(), minus_infinity()};
  f32 totals_[2] = {};
  KeyTerm key_terms_[kHeldTerms];
};

}  // namespace attention
