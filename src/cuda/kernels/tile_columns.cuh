// The constants of a tile's columns, such as a bias, for a warp whose threads each finish one
// vector of every chunk of four.
//
// They are all read before the products: a load in the epilogue would wait behind its stores, and
// for memory. Where they are many, each lane holds one vector's, and hands them round.
#pragma once

#include "common.cuh"

template <class G, int Chunks>
class TileColumns {
 public:
  using Operands = typename G::ColumnOperands;

  INLINE TileColumns(const G& g, int batch, int n0) {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      const int mine = kSpread ? threadIdx.x % 32 : 4 * i + threadIdx.x % 4;
      const int last = min(4 * Chunks, (g.columns() - n0) / G::kLanes) - 1;
      held_[i] = g.fetch_columns(batch, u32(n0) / G::kLanes + min(mine, last));
    }
  }

  // The whole warp must ask.
  INLINE Operands of(int chunk) const {
    if constexpr (kSpread) {
      u32 words[(sizeof(Operands) + 3) / 4] = {};
      memcpy(words, held_, sizeof(Operands));
#pragma unroll
      for (u32& word : words) word = from_quad(chunk, word);
      Operands operands;
      memcpy(&operands, words, sizeof(Operands));
      return operands;
    } else {
      return held_[chunk];
    }
  }

 private:
  static constexpr bool kSpread = Chunks > 2 && sizeof(Operands) > 8;
  static constexpr int kHeld = kSpread ? 1 : Chunks;
  static_assert(Chunks <= 8);

  // From the lane that has this one's place in quad `number`. The segment mask keeps that place, so
  // the source is a constant.
  static INLINE u32 from_quad(int number, u32 word) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 0x31F, 0xFFFFFFFF;" : "+r"(word) : "r"(4 * number));
    return word;
  }

  Operands held_[kHeld];
};
