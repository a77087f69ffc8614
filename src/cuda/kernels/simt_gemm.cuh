// A convolution or matmul of any shape as a tiled GEMM on the plain arithmetic units.
//
// `G` is generated. Beside the sizes and the epilogue (see tactics/gemm_source.h), it has the tile
// kRows by kColumns, the type `Sum`, and load_a and load_b, which fetch kDepthLanes values along K.
#pragma once

#include "common.cuh"

namespace simt {

constexpr int kThreads = 256;
constexpr int kSide = 16;  // the threads form a square
constexpr int kDepth = 16;

// One operand's way from memory, through registers, into a tile that is stored depth first.
template <class G, int Extent>
struct Stage {
  using Sum = typename G::Sum;
  static constexpr int kPerRow = kDepth / G::kDepthLanes;
  static constexpr int kLoads = (Extent * kPerRow + kThreads - 1) / kThreads;
  using Tile = Sum[kDepth][Extent + 4];

  Sum values[kLoads][G::kDepthLanes];

  template <class Load>
  INLINE void fetch(i64 first, i64 extent, int k0, int depth, Load load) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const int slot = threadIdx.x + i * kThreads;
      const int k = k0 + slot % kPerRow * G::kDepthLanes;
#pragma unroll
      for (Sum& value : values[i]) value = 0;
      if (slot < Extent * kPerRow && first + slot / kPerRow < extent && k < depth) {
        load(first + slot / kPerRow, k / G::kDepthLanes, values[i]);
      }
    }
  }

  INLINE void publish(Tile& tile) const {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const int slot = threadIdx.x + i * kThreads;
      if (slot >= Extent * kPerRow) break;
#pragma unroll
      for (int lane = 0; lane < G::kDepthLanes; ++lane) {
        tile[slot % kPerRow * G::kDepthLanes + lane][slot / kPerRow] = values[i][lane];
      }
    }
  }
};

// A thread's values come in runs of `Lanes`, so that neighbours read neighbouring vectors.
template <int Lanes>
INLINE int spread(int thread, int i) {
  return (i / Lanes * kSide + thread) * Lanes + i % Lanes;
}

template <class G>
INLINE void gemm(const G& g) {
  using Sum = typename G::Sum;
  constexpr int kMyRows = G::kRows / kSide;
  constexpr int kMyColumns = G::kColumns / kSide;
  constexpr int kRowLanes = kMyRows < 4 ? kMyRows : 4;
  __shared__ __align__(16) typename Stage<G, G::kRows>::Tile a_tile;
  __shared__ __align__(16) typename Stage<G, G::kColumns>::Tile b_tile;

  const u32 column_tiles = (g.columns() + G::kColumns - 1) / G::kColumns;
  const u32 row_tiles = (g.rows() + G::kRows - 1) / G::kRows;
  const int batch = blockIdx.x / column_tiles / row_tiles;
  const int m0 = blockIdx.x / column_tiles % row_tiles * G::kRows;
  const int n0 = blockIdx.x % column_tiles * G::kColumns;
  const int x = threadIdx.x % kSide;
  const int y = threadIdx.x / kSide;

  Stage<G, G::kRows> a;
  Stage<G, G::kColumns> b;
  const auto fetch = [&](int k0) {
    a.fetch(m0, g.rows(), k0, g.depth(),
            [&](int m, int k, Sum(&out)[G::kDepthLanes]) { g.load_a(batch, m, k, out); });
    b.fetch(n0, g.columns(), k0, g.depth(),
            [&](int n, int k, Sum(&out)[G::kDepthLanes]) { g.load_b(batch, n, k, out); });
  };
  wait_for_previous_kernel();

  Sum sums[kMyRows][kMyColumns / G::kLanes][G::kLanes] = {};
  fetch(0);
  for (int k0 = 0; k0 < g.depth(); k0 += kDepth) {
    __syncthreads();
    a.publish(a_tile);
    b.publish(b_tile);
    __syncthreads();
    fetch(k0 + kDepth);
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int i = 0; i < kMyRows; ++i) {
#pragma unroll
        for (int j = 0; j < kMyColumns; ++j) {
          sums[i][j / G::kLanes][j % G::kLanes] +=
              a_tile[k][spread<kRowLanes>(y, i)] * b_tile[k][spread<G::kLanes>(x, j)];
        }
      }
    }
  }

#pragma unroll
  for (int j = 0; j < kMyColumns / G::kLanes; ++j) {
    const int n = n0 + spread<G::kLanes>(x, j * G::kLanes);
    const bool whole = n + G::kLanes <= g.columns();
    typename G::ColumnOperands columns;
    if (whole) columns = g.fetch_columns(batch, n / G::kLanes);
#pragma unroll
    for (int i = 0; i < kMyRows; ++i) {
      const int m = m0 + spread<kRowLanes>(y, i);
      if (m >= g.rows()) continue;
      if (whole) {
        g.finish(batch, m, n / G::kLanes, columns, g.fetch(batch, m, n / G::kLanes), sums[i][j]);
      } else {
        g.finish_edge(batch, m, n, sums[i][j]);
      }
    }
  }
}

}  // namespace simt
