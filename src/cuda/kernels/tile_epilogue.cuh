// The end of a GEMM block whose sums pass through shared memory, so that each thread finishes whole
// vectors of a row, and the stores of a warp are contiguous.
#pragma once

#include "moments.cuh"

// A tile of 32-bit sums, kColumns wide. The two halves of each vector of 8 lie apart, so that
// neither the tensor cores' pairs nor the vectors meet in a bank.
template <class Sum, int Columns>
struct SumTile {
  static constexpr int kPitch = Columns + 8;
  static constexpr int kHalf = Columns / 2 + 4;

  Sum* sums;

  // Stores one thread's part of a 16 by 8 fragment.
  INLINE void put(int first_row, int first_column, const Sum* fragment) const {
    const int lane = threadIdx.x % 32;
    Sum* to = sums + (first_row + lane / 4) * kPitch + first_column / 2 + lane % 4 / 2 * kHalf +
              lane % 2 * 2;
    store_pack(to, {fragment[0], fragment[1]});
    store_pack(to + 8 * kPitch, {fragment[2], fragment[3]});
  }

  INLINE void take(int row, int column, bool add, Sum (&element)[1]) const {
    const Sum sum = sums[row * kPitch + column / 8 * 4 + column / 4 % 2 * kHalf + column % 4];
    element[0] = add ? element[0] + sum : sum;
  }

  INLINE void take(int row, int column, bool add, Sum (&vector)[8]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto values = load_pack<4>(sums + row * kPitch + column / 2 + half * kHalf);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        vector[4 * half + i] = add ? vector[4 * half + i] + values[i] : values[i];
    }
  }
};

// The first `Threads` threads finish `Rows` rows of a tile, from line `m0` on.
template <class G, int Threads, int Rows>
class TileEpilogue {
 public:
  // Reads only constants.
  INLINE TileEpilogue(const G& g, int batch, int m0, int n0)
      : g_(g), batch_(batch), m0_(m0), n_(n0 + column()), whole_(n_ + G::kLanes <= g.columns()) {
    if (whole_) columns_ = g.fetch_columns(batch, n_ / G::kLanes);
  }

  INLINE void fetch() {
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      const int m = result_row(pass);
      if (whole_ && m >= 0) operands_[pass] = g_.fetch(batch_, m, n_ / G::kLanes);
      if constexpr (kSharesMoments) moments_[pass].fetch(g_, batch_, m);
    }
  }

  // `read(row, column, vector)` gives the sums.
  template <class Read>
  INLINE void finish(Read read) const {
#pragma unroll(G::kLanes > 1 ? kPasses : 8)
    for (int pass = 0; pass < kPasses; ++pass) {
      const int m = result_row(pass);
      typename G::Operands operands = operands_[pass];
      if constexpr (kSharesMoments) operands.statistics = moments_[pass].statistics(g_);
      // Each sum that is read is also stored, so none is still on its way when a peer ends.
      const bool inside = m >= 0 && n_ < g_.columns();
      typename G::Sum sums[G::kLanes];
      if (inside) read(row(pass), column(), sums);
      finish_vector(g_, inside && whole_, batch_, m, n_ / G::kLanes, columns_, operands, sums);
      if (inside && !whole_) g_.finish_edge(batch_, m, n_, sums);
    }
  }

 private:
  static constexpr int kVectorsPerRow = G::kColumns / G::kLanes;
  static constexpr int kRowsPerPass = Threads / kVectorsPerRow;
  static constexpr int kPasses = (Rows + kRowsPerPass - 1) / kRowsPerPass;

  static constexpr bool kSharesMoments = G::kMomentParts > 0 && G::kLanes > 1;
  static constexpr int kNeighbours =
      kVectorsPerRow % 8 == 0 ? 8 : (kVectorsPerRow % 4 == 0 ? 4 : 2);

  static INLINE int column() { return threadIdx.x % kVectorsPerRow * G::kLanes; }
  static INLINE int row(int pass) { return pass * kRowsPerPass + threadIdx.x / kVectorsPerRow; }
  INLINE int result_row(int pass) const {
    return row(pass) < Rows && threadIdx.x < kRowsPerPass * kVectorsPerRow
               ? g_.row_of(m0_ + row(pass))
               : -1;
  }

  const G& g_;
  int batch_, m0_, n_;
  bool whole_;
  typename G::ColumnOperands columns_;
  typename G::Operands operands_[kPasses];
  SharedMoments<G::kMomentParts, kNeighbours, (kPasses <= 4)> moments_[kPasses];
};
