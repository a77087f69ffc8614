// The end of a wgmma tile whose sums stay in their registers.
//
// Of each 8 columns of a product, a thread gets 2. The copy engine has therefore interleaved B's
// columns in chunks of 4 vectors, so that a thread's sums of a chunk are one vector of kLanes
// neighbours, and four threads store 64 contiguous bytes of a row.
#pragma once

#include "moments.cuh"
#include "tile_columns.cuh"

// Whether each line of tiles of that many is a row.
template <class G>
INLINE bool fills_tiles(const G& g, int lines) {
  return g.lines() == g.rows() && g.rows() % lines == 0;
}

// A warp finishes 16 lines from `m0` on, and as many in each further slab of 64. Operands that are
// on their way take up to `OperandBytes` of each thread's registers.
template <class G, int Slabs, int OperandBytes = 256>
class RegisterEpilogue {
  using ColumnOperands = typename G::ColumnOperands;
  using Operands = typename G::Operands;

 public:
  using Sum = typename G::Sum;
  using Sums = Sum[Slabs][G::kColumns / 2];
  static constexpr int kRows = 2 * Slabs;
  static constexpr int kChunks = G::kColumns / (4 * G::kLanes);

 private:
  static constexpr int kVectorBytes = G::kFetchedBytes;
  static constexpr int kSpareBytes = OperandBytes - static_cast<int>(sizeof(ColumnOperands));
  static constexpr int kFittingChunks =
      kSpareBytes / (kRows * (kVectorBytes > 0 ? kVectorBytes : 1));
  static constexpr int kChunksAhead =
      kFittingChunks < 1 ? 1 : (kFittingChunks < kChunks ? kFittingChunks : kChunks);

 public:
  // Both read only constants. The tiles' lines come in multiples of `granule`.
  INLINE RegisterEpilogue(const G& g, int batch, int m0, int n0, int granule = G::kRows)
      : RegisterEpilogue(
            g, batch, m0, n0, [&](int line) { return g.row_of(line); }, fills_tiles(g, granule)) {}

  // `row_of` stands in for G's. If every line is known to be a row, no branch parts the vectors.
  template <class RowOf>
  INLINE RegisterEpilogue(const G& g, int batch, int m0, int n0, RowOf row_of,
                          bool all_rows = false)
      : g_(g), batch_(batch), n0_(n0), all_rows_(all_rows), columns_(g, batch, n0) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) rows_[i] = row_of(m0 + line(i));
  }

  // Where this thread's row `i` and its vector of a chunk lie, from `m0` and `n0` on.
  static INLINE int line(int i) { return i / 2 * 64 + i % 2 * 8 + threadIdx.x % 32 / 4; }
  static INLINE int column(int chunk) { return (4 * chunk + threadIdx.x % 4) * G::kLanes; }

  // All at once, or as one piece after another.
  static constexpr int kPieces = kVectorBytes > 0 ? kChunksAhead : 1;
  INLINE void fetch(int piece) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if constexpr (G::kMomentParts > 0) {
        if (piece == kPieces - 1) moments_[i].fetch(g_, batch_, rows_[i]);
      }
#pragma unroll
      for (int chunk = piece; chunk < kChunksAhead; chunk += kPieces) fetch_operands(chunk, i);
    }
  }
  INLINE void fetch() {
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) fetch(piece);
  }

  INLINE void finish(const Sums& sums) {
    finish(sums, [](int, int, typename G::Operands&) {});
  }

  // `complete(chunk, i, operands)` adds what the same thread has kept of another layer's result.
  template <class Complete>
  INLINE void finish(const Sums& sums, Complete complete) {
    MomentSums<G, kChunks> moments[kRows];
    visit(sums, [&](int chunk, int i, const ColumnOperands& shared, const Vector& values) {
      complete(chunk, i, operands_[chunk][i]);
      if (!is_inside(chunk, i)) return;
      if constexpr (G::kChunkVectors == 0) {
        g_.finish(batch_, rows_[i], vector(chunk), shared, operands_[chunk][i], values);
      } else {
        moments[i].add(
            chunk, g_.finish(batch_, rows_[i], vector(chunk), shared, operands_[chunk][i], values));
      }
    });
    if constexpr (G::kChunkVectors > 0) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        moments[i].collect([&](int chunk, const Moments& total) {
          if (is_inside(chunk, i))
            g_.store_moments(batch_, rows_[i], vector(chunk) / G::kChunkVectors, total);
        });
      }
    }
  }

  // Calls `take(chunk, i, result)` for the whole tile, with `outside` where there is no result.
  // It also stores the results if it `keeps` them.
  template <class Result, class Take>
  INLINE void hand_on(const Sums& sums, const Result& outside, bool keeps, Take take) {
    visit(sums, [&](int chunk, int i, const ColumnOperands& shared, const Vector& values) {
      Result result = outside;
      if (is_inside(chunk, i)) {
        result = g_.result(batch_, rows_[i], vector(chunk), shared, operands_[chunk][i], values);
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
  using Vector = Sum[G::kLanes];
  static constexpr int kChunkColumns = 4 * G::kLanes;

  template <class Visit>
  INLINE void visit(const Sums& sums, Visit each) {
    Statistics statistics[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if constexpr (G::kMomentParts > 0) statistics[i] = moments_[i].statistics(g_);
    }
#pragma unroll
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      if (chunk > 0 && opaque(n0_) + chunk * kChunkColumns >= g_.columns()) break;
      const ColumnOperands shared = columns_.of(chunk);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        Vector values;
#pragma unroll
        for (int lane = 0; lane < G::kLanes; ++lane)
          values[lane] = sums[i / 2][(chunk * G::kLanes / 2 + lane / 2) * 4 + i % 2 * 2 + lane % 2];
        if constexpr (G::kMomentParts > 0) operands_[chunk][i].statistics = statistics[i];
        each(chunk, i, shared, values);
        fetch_operands(chunk + kChunksAhead, i);
      }
    }
  }

  // Keeps a branch between the chunks. In one straight run of code, the compiler leaves all stores
  // to the end, where no arithmetic hides them.
  static INLINE int opaque(int value) {
    asm volatile("" : "+r"(value));
    return value;
  }

  // The first is the same for the whole warp.
  INLINE bool exists(int chunk) const {
    return chunk < kChunks && (chunk == 0 || g_.columns() % G::kColumns == 0 ||
                               n0_ + chunk * kChunkColumns < g_.columns());
  }
  INLINE bool has_vector(int chunk) const {
    return exists(chunk) && (!G::kRaggedChunk || n0_ + column(chunk) < g_.columns());
  }
  INLINE bool is_inside(int chunk, int i) const {
    return has_vector(chunk) && (all_rows_ || rows_[i] >= 0);
  }
  INLINE int vector(int chunk) const { return u32(n0_) / G::kLanes + 4 * chunk + threadIdx.x % 4; }

  // Left undefined, they would keep their registers from one tile to the next.
  INLINE void fetch_operands(int chunk, int i) {
    if (chunk < kChunks) operands_[chunk][i] = {};
    if (is_inside(chunk, i)) operands_[chunk][i] = g_.fetch(batch_, rows_[i], vector(chunk));
  }

  const G& g_;
  int batch_, n0_;
  bool all_rows_;
  int rows_[kRows];
  TileColumns<G, kChunks> columns_;
  SharedMoments<G::kMomentParts, 4, (Slabs == 1 || (G::kMomentParts <= 16 && OperandBytes >= 256))>
      moments_[kRows];

  // The loops over these are unrolled, so only those in flight take registers.
  Operands operands_[kChunks][kRows];
};
