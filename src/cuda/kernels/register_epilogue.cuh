// The end of a wgmma tile whose sums stay in their registers.
//
// Of each 8 columns of a product, a thread gets 2. The copy engine has therefore interleaved B's
// columns in chunks of 4 vectors, so that a thread's sums of a chunk are one vector of kLanes
// neighbours, and four threads store 64 contiguous bytes of a row.
#pragma once

#include "moments.cuh"

// A warp finishes 16 lines from `m0` on, and as many in each further slab of 64. Operands that are
// on their way take up to `OperandBytes` of each thread's registers.
template <class G, int Slabs, int OperandBytes = 256>
class RegisterEpilogue {
 public:
  using Sum = typename G::Sum;
  using Sums = Sum[Slabs][G::kColumns / 2];
  static constexpr int kRows = 2 * Slabs;
  static constexpr int kChunks = G::kColumns / (4 * G::kLanes);

  // Both read only constants. `row_of` stands in for G's.
  INLINE RegisterEpilogue(const G& g, int batch, int m0, int n0)
      : RegisterEpilogue(g, batch, m0, n0, [&](int line) { return g.row_of(line); }) {}

  template <class RowOf>
  INLINE RegisterEpilogue(const G& g, int batch, int m0, int n0, RowOf row_of)
      : g_(g), batch_(batch), n0_(n0) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) rows_[i] = row_of(m0 + line(i));
    fetch_columns(0);
  }

  // Where this thread's row `i` and its vector of a chunk lie, from `m0` and `n0` on.
  static INLINE int line(int i) { return i / 2 * 64 + i % 2 * 8 + threadIdx.x % 32 / 4; }
  static INLINE int column(int chunk) { return (4 * chunk + threadIdx.x % 4) * G::kLanes; }

  INLINE void fetch() {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if constexpr (G::kMomentParts > 0) moments_[i].fetch(g_, batch_, rows_[i]);
    }
#pragma unroll
    for (int chunk = 0; chunk < kChunksAhead; ++chunk) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) fetch_operands(chunk, i);
    }
  }

  INLINE void finish(const Sums& sums) {
    finish(sums, [](int, int, typename G::Operands&) {});
  }

  // `complete(chunk, i, operands)` adds what the same thread has kept of another layer's result.
  template <class Complete>
  INLINE void finish(const Sums& sums, Complete complete) {
    visit(sums, [&](int chunk, int i, const Sum(&values)[G::kLanes]) {
      complete(chunk, i, operands_[chunk][i]);
      finish_vector(g_, is_inside(chunk, i), batch_, rows_[i], vector(chunk), columns_[chunk],
                    operands_[chunk][i], values);
    });
  }

  // Calls `take(chunk, i, result)` for the whole tile, with `outside` where there is no result.
  // It also stores the results if it `keeps` them.
  template <class Result, class Take>
  INLINE void hand_on(const Sums& sums, const Result& outside, bool keeps, Take take) {
    visit(sums, [&](int chunk, int i, const Sum(&values)[G::kLanes]) {
      Result result = outside;
      if (is_inside(chunk, i)) {
        result = g_.result(batch_, rows_[i], vector(chunk), columns_[chunk], operands_[chunk][i],
                           values);
        if (keeps) g_.store(batch_, rows_[i], vector(chunk), result);
      }
      take(chunk, i, result);
    });
#pragma unroll
    for (int i = kRows; i < kChunks * kRows; ++i) {
      if (!exists(i / kRows)) take(i / kRows, i % kRows, outside);
    }
  }

 private:
  static constexpr int kChunkColumns = 4 * G::kLanes;
  static constexpr int kStatisticsBytes = G::kMomentParts > 0 ? sizeof(Statistics) : 0;
  static constexpr int kVectorBytes = sizeof(typename G::Operands) - kStatisticsBytes;
  static constexpr int kSpareBytes =
      OperandBytes - static_cast<int>(sizeof(typename G::ColumnOperands));
  static constexpr int kFittingChunks =
      kSpareBytes / (kRows * (kVectorBytes > 0 ? kVectorBytes : 1));
  static constexpr int kChunksAhead =
      kFittingChunks < 1 ? 1 : (kFittingChunks < kChunks ? kFittingChunks : kChunks);

  template <class Visit>
  INLINE void visit(const Sums& sums, Visit each) {
    Statistics statistics[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if constexpr (G::kMomentParts > 0) statistics[i] = moments_[i].statistics(g_);
    }
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      if (!exists(chunk)) break;
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        // By now, the sums that are done with have left room for them.
        if (i == kRows - 1) fetch_columns(chunk + 1);
        Sum values[G::kLanes];
#pragma unroll
        for (int lane = 0; lane < G::kLanes; ++lane)
          values[lane] = sums[i / 2][(chunk * G::kLanes / 2 + lane / 2) * 4 + i % 2 * 2 + lane % 2];
        if constexpr (G::kMomentParts > 0) operands_[chunk][i].statistics = statistics[i];
        each(chunk, i, values);
        fetch_operands(chunk + kChunksAhead, i);
      }
    }
  }

  // The first is the same for the whole warp.
  INLINE bool exists(int chunk) const {
    return chunk < kChunks && (chunk == 0 || g_.columns() % G::kColumns == 0 ||
                               n0_ + chunk * kChunkColumns < g_.columns());
  }
  INLINE bool has_vector(int chunk) const {
    return exists(chunk) && (!G::kRaggedChunk || n0_ + column(chunk) < g_.columns());
  }
  INLINE bool is_inside(int chunk, int i) const { return has_vector(chunk) && rows_[i] >= 0; }
  INLINE int vector(int chunk) const { return u32(n0_) / G::kLanes + 4 * chunk + threadIdx.x % 4; }

  INLINE void fetch_columns(int chunk) {
    if (has_vector(chunk)) columns_[chunk] = g_.fetch_columns(batch_, vector(chunk));
  }
  INLINE void fetch_operands(int chunk, int i) {
    if (is_inside(chunk, i)) operands_[chunk][i] = g_.fetch(batch_, rows_[i], vector(chunk));
  }

  const G& g_;
  int batch_, n0_;
  int rows_[kRows];
  SharedMoments<G::kMomentParts, 4, Slabs == 1> moments_[kRows];

  // The loops over these are unrolled, so only those in flight take registers.
  typename G::ColumnOperands columns_[kChunks];
  typename G::Operands operands_[kChunks][kRows];
};
