// A convolution or matmul as an implicit GEMM on mma.sync, fed by cp.async.
//
// The warps form a grid of kWarpsDown by kWarpsAcross over the tile. Small problems have too few
// tiles to fill a GPU, so kSlices such grids each take a share of every step along K, and their
// sums add in a fixed order.
//
// `G` is generated. Beside the sizes and the epilogue (see tactics/gemm_source.h), it has
// `multiply` (one mma), and find_a and find_b, which locate 16 bytes along K and say how many of
// them count.
#pragma once

#include "ampere.cuh"
#include "tile_epilogue.cuh"

namespace ampere {

struct Source {
  const void* address;
  int valid_bytes;
};

template <class G>
class Gemm {
 public:
  INLINE Gemm(const G& g, char* memory) : g_(g), memory_(memory), ring_(shared_address(memory)) {
    const u32 column_tiles = (g.columns() + G::kColumns - 1) / G::kColumns;
    const u32 row_tiles = (g.rows() + G::kRows - 1) / G::kRows;
    const u32 block = g.hints.block();
    n0_ = block % column_tiles * G::kColumns;
    m0_ = block / column_tiles % row_tiles * G::kRows;
    batch_ = G::kBatched ? block / column_tiles / row_tiles : 0;
  }

  INLINE void run() const {
    TileEpilogue<G, kThreads, G::kRows> epilogue(g_, batch_, m0_, n0_);
    // Weights depend on no earlier kernel. They join the first group of copies.
    if (!G::kConstantB) wait_for_previous_kernel();
#pragma unroll
    for (int step = 0; step < G::kStages - 1; ++step) copy_b(step, step);
    if (threadIdx.x == 0) g_.prefetch_weights();
    if (G::kConstantB) wait_for_previous_kernel();
#pragma unroll
    for (int step = 0; step < G::kStages - 1; ++step) {
      copy_a(step, step);
      commit_copies();
    }
    if (kFetchesEarly) epilogue.fetch();

    Sum sums[kWarpRows / 16][kWarpColumns / 8][4] = {};
#pragma unroll 1
    for (int step = 0, stage = 0, free = G::kStages - 1; step * kStepVectors < g_.vectors();
         ++step) {
      wait_for_copies<G::kStages - 2>();
      __syncthreads();
      copy_b(step + G::kStages - 1, free);
      copy_a(step + G::kStages - 1, free);
      commit_copies();
      multiply_stage(stage, sums);
      free = stage;
      stage = stage + 1 == G::kStages ? 0 : stage + 1;
    }

    __syncthreads();  // from here on, the ring holds a tile for each slice
#pragma unroll
    for (int i = 0; i < kWarpRows / 16; ++i) {
#pragma unroll
      for (int j = 0; j < kWarpColumns / 8; ++j)
        tile(slice()).put(warp_row() + 16 * i, warp_column() + 8 * j, sums[i][j]);
    }
    if (!kFetchesEarly) epilogue.fetch();
    __syncthreads();
    epilogue.finish([&](int row, int column, Sum(&vector)[G::kLanes]) {
#pragma unroll
      for (int part = 0; part < G::kSlices; ++part) tile(part).take(row, column, part > 0, vector);
    });
  }

 private:
  using Element = typename G::Element;
  using Sum = typename G::Sum;
  using Tile = SumTile<Sum, G::kColumns>;
  static constexpr int kWarpsPerSlice = G::kWarpsDown * G::kWarpsAcross;
  static constexpr int kThreads = kWarpsPerSlice * G::kSlices * 32;
  static constexpr int kWarpRows = G::kRows / G::kWarpsDown;
  static constexpr int kWarpColumns = G::kColumns / G::kWarpsAcross;
  static constexpr bool kFetchesEarly = kWarpRows * kWarpColumns <= 32 * 32;

  // A stage holds, for each slice, 128 bytes of each row and then of each column.
  static constexpr int kStepVectors = 8 * G::kSlices;
  static constexpr int kSliceBytes = (G::kRows + G::kColumns) * 128;
  static constexpr int kStageBytes = kSliceBytes * G::kSlices;

  static INLINE int slice() { return threadIdx.x / 32 / kWarpsPerSlice; }
  static INLINE int warp_row() {
    return threadIdx.x / 32 % kWarpsPerSlice / G::kWarpsAcross * kWarpRows;
  }
  static INLINE int warp_column() { return threadIdx.x / 32 % G::kWarpsAcross * kWarpColumns; }

  // The vectors of a line are permuted by its number, so that eight lines fall into different
  // banks.
  static INLINE u32 place(int line, int vector) { return line * 128 + (vector ^ (line % 8)) * 16; }

  INLINE Tile tile(int part) const {
    return {reinterpret_cast<Sum*>(memory_) + part * G::kRows * Tile::kPitch};
  }

  // Lines past the end repeat the last one; their results are never stored.
  template <int Lines, class Find>
  INLINE void copy_lines(u32 to, int first, int count, int step, Find find) const {
    constexpr int kLinesPerTurn = kThreads / kStepVectors;
    if (step * kStepVectors >= g_.vectors()) return;
    const int mine = threadIdx.x % kStepVectors;
    const int vector = step * kStepVectors + mine;
#pragma unroll
    for (int turn = 0; turn * kLinesPerTurn < Lines; ++turn) {
      const int line = turn * kLinesPerTurn + threadIdx.x / kStepVectors;
      if (line >= Lines) break;
      const Source source = find(min(first + line, count - 1), min(vector, g_.vectors() - 1));
      copy_async<16>(to + mine / 8 * kSliceBytes + place(line, mine % 8), source.address,
                     vector < g_.vectors() ? source.valid_bytes : 0);
    }
  }

  INLINE void copy_a(int step, int stage) const {
    copy_lines<G::kRows>(ring_ + stage * kStageBytes, m0_, g_.rows(), step,
                         [&](int line, int vector) { return g_.find_a(batch_, line, vector); });
  }
  INLINE void copy_b(int step, int stage) const {
    copy_lines<G::kColumns>(ring_ + stage * kStageBytes + G::kRows * 128, n0_, g_.columns(), step,
                            [&](int line, int vector) { return g_.find_b(batch_, line, vector); });
  }

  static INLINE void load_operand(u32 (&words)[4], u32 address) {
    load_matrices(words, address);
    if constexpr (kSame<Element, f32>) {
#pragma unroll
      for (u32& word : words)
        asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(__uint_as_float(word)));
    }
  }

  INLINE void multiply_stage(int stage, Sum (&sums)[kWarpRows / 16][kWarpColumns / 8][4]) const {
    const int lane = threadIdx.x % 32;
    const u32 rows = ring_ + stage * kStageBytes + slice() * kSliceBytes;
    const u32 columns = rows + G::kRows * 128;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      u32 a[kWarpRows / 16][4];
#pragma unroll
      for (int i = 0; i < kWarpRows / 16; ++i) {
        load_operand(a[i],
                     rows + place(lane % 16, 2 * k + lane / 16) + (warp_row() + 16 * i) * 128);
      }
#pragma unroll
      for (int j = 0; j < kWarpColumns / 16; ++j) {
        u32 b[4];
        load_operand(b, columns + place(lane % 8 + lane / 16 * 8, 2 * k + lane / 8 % 2) +
                            (warp_column() + 16 * j) * 128);
#pragma unroll
        for (int i = 0; i < kWarpRows / 16; ++i) {
          G::multiply(sums[i][2 * j], a[i], b[0], b[1]);
          G::multiply(sums[i][2 * j + 1], a[i], b[2], b[3]);
        }
      }
    }
  }

  const G& g_;
  char* memory_;
  u32 ring_;
  int batch_, m0_, n0_;
};

template <class G>
INLINE void gemm(const G& g) {
  extern __shared__ __align__(128) char gemm_memory[];
  Gemm<G>(g, gemm_memory).run();
}

}  // namespace ampere
