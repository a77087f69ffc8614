// The depthwise convolution of depthwise.cuh for 8-bit integers. A row of pixels, and of the
// filter, is turned so that each word holds four neighbours of one channel, and one dp4a takes four
// taps.
#pragma once

#include "depthwise.cuh"

namespace depthwise {

template <class A, class B>
INLINE i32 add_dot_product(u32 a, u32 b, i32 sum) {
#define SWAGE_DP4A(types) asm("dp4a." types " %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b))
  if constexpr (kSame<A, i8> && kSame<B, i8>) {
    SWAGE_DP4A("s32.s32");
  } else if constexpr (kSame<A, i8>) {
    SWAGE_DP4A("s32.u32");
  } else if constexpr (kSame<B, i8>) {
    SWAGE_DP4A("u32.s32");
  } else {
    SWAGE_DP4A("u32.u32");
  }
#undef SWAGE_DP4A
  return sum;
}

// `Length` bytes of each of `Lanes` channels, followed by zeros.
template <int Lanes, int Length>
class ByteRows {
 public:
  // `load(x)` gives the channels at place x.
  template <class Load>
  INLINE void fill(Load load) {
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      u32 from[4][Lanes / 4] = {};
#pragma unroll
      for (int x = 0; x < 4; ++x) {
        if (4 * word + x >= Length) break;
        const auto pack = load(4 * word + x);
        memcpy(from[x], &pack, Lanes);
      }
#pragma unroll
      for (int pair = 0; pair < Lanes / 2; ++pair) {
        const u32 selector = pair % 2 == 0 ? 0x5140 : 0x7362;
        const u32 first = __byte_perm(from[0][pair / 2], from[1][pair / 2], selector);
        const u32 second = __byte_perm(from[2][pair / 2], from[3][pair / 2], selector);
        words_[2 * pair][word] = __byte_perm(first, second, 0x5410);
        words_[2 * pair + 1][word] = __byte_perm(first, second, 0x7632);
      }
    }
  }

  INLINE u32 four_from(int x, int lane) const {
    const u32 next = x / 4 + 1 < kWords ? words_[lane][x / 4 + 1] : 0;
    return x % 4 == 0 ? words_[lane][x / 4]
                      : __byte_perm(words_[lane][x / 4], next, 0x3210 + x % 4 * 0x1111);
  }

 private:
  static constexpr int kWords = (Length + 3) / 4;
  u32 words_[Lanes][kWords];
};

template <class G>
INLINE void convolve_levels(const G& g) {
  static_assert(G::kDilationWidth == 1);
  const Tile<G> tile(g);
  if (!G::kConstantB) wait_for_previous_kernel();
  ByteRows<G::kLanes, G::kTapsWidth> filter[G::kTapsHeight];
#pragma unroll
  for (int down = 0; down < G::kTapsHeight; ++down)
    filter[down].fill([&](int across) { return tile.tap(down, across); });
  if (G::kConstantB) wait_for_previous_kernel();
  if (tile.is_idle()) return;

  TileSums<G> sums = {};
#pragma unroll
  for (int y = 0; y < kSpanHeight<G>; ++y) {
    ByteRows<G::kLanes, kSpanWidth<G>> row;
    row.fill([&](int x) { return tile.input(y, x); });
#pragma unroll
    for (int pixel = 0; pixel < G::kTileHeight * G::kTileWidth; ++pixel) {
      const int i = pixel / G::kTileWidth;
      const int j = pixel % G::kTileWidth;
      const int down = filter_row<G>(y, i);
      if (down < 0) continue;
#pragma unroll
      for (int across = 0; across < G::kTapsWidth; across += 4) {
#pragma unroll
        for (int lane = 0; lane < G::kLanes; ++lane) {
          sums[i][j][lane] = add_dot_product<typename G::Element, typename G::Weight>(
              row.four_from(j * G::kStrideWidth + across, lane),
              filter[down].four_from(across, lane), sums[i][j][lane]);
        }
      }
    }
  }
  tile.finish(sums);
}

}  // namespace depthwise
