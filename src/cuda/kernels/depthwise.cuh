// A depthwise convolution in one or two dimensions. A thread makes kLanes channels of a tile of
// kTileHeight by kTileWidth pixels; it reads each input once, and slides the filter in registers.
//
// `G` is generated. Beside the epilogue (see tactics/gemm_source.h), whose rows are pixels and
// whose columns are channels, it has the window's constants and sizes, input_address and load_tap.
#pragma once

#include "common.cuh"

namespace depthwise {

// The tap by which output `out` of a tile meets its input `in`, or -1.
INLINE constexpr int tap_between(int in, int out, int stride, int dilation, int taps) {
  const int reach = in - out * stride;
  return reach >= 0 && reach % dilation == 0 && reach / dilation < taps ? reach / dilation : -1;
}

// The inputs under one tile.
template <class G>
constexpr int kSpanHeight =
    (G::kTileHeight - 1) * G::kStrideHeight + (G::kTapsHeight - 1) * G::kDilationHeight + 1;
template <class G>
constexpr int kSpanWidth =
    (G::kTileWidth - 1) * G::kStrideWidth + (G::kTapsWidth - 1) * G::kDilationWidth + 1;

template <class G>
using TileSums = typename G::Sum[G::kTileHeight][G::kTileWidth][G::kLanes];

template <class G>
INLINE constexpr int filter_row(int y, int out) {
  return tap_between(y, out, G::kStrideHeight, G::kDilationHeight, G::kTapsHeight);
}

// `input(y, x)` reads within the span. `tap(down, across, is_new)` is told when it is first asked.
template <class G, class Input, class Tap>
INLINE void slide(TileSums<G>& sums, Input input, Tap tap) {
#pragma unroll
  for (int y = 0; y < kSpanHeight<G>; ++y) {
#pragma unroll
    for (int x = 0; x < kSpanWidth<G>; ++x) {
      const auto values = input(y, x);
#pragma unroll
      for (int pixel = 0; pixel < G::kTileHeight * G::kTileWidth; ++pixel) {
        const int i = pixel / G::kTileWidth;
        const int j = pixel % G::kTileWidth;
        const int down = filter_row<G>(y, i);
        const int across = tap_between(x, j, G::kStrideWidth, G::kDilationWidth, G::kTapsWidth);
        if (down < 0 || across < 0) continue;
        const auto weights = tap(down, across, pixel == 0);
#pragma unroll
        for (int lane = 0; lane < G::kLanes; ++lane)
          sums[i][j][lane] += values[lane] * weights[lane];
      }
    }
  }
}

template <class G>
class Tile {
 public:
  using Input = Pack<typename G::Element, G::kLanes>;

  INLINE explicit Tile(const G& g) : g_(g) {
    const u32 vectors = g.columns() / G::kLanes;
    const u32 tiles_across = (g.out_width() + G::kTileWidth - 1) / G::kTileWidth;
    const u32 tiles_down = (g.out_height() + G::kTileHeight - 1) / G::kTileHeight;
    const u32 thread = g.hints.block() * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) g.hints.prefetch();
    vector_ = thread % vectors;
    left_ = thread / vectors % tiles_across * G::kTileWidth;
    top_ = thread / vectors / tiles_across % tiles_down * G::kTileHeight;
    image_ = thread / vectors / tiles_across / tiles_down;
    first_y_ = top_ * G::kStrideHeight - g.padding_top();
    first_x_ = left_ * G::kStrideWidth - g.padding_left();
    corner_ = g.input_address(image_, vector_) + i64{first_y_} * g.row_stride() +
              i64{first_x_} * g.pixel_stride();
    columns_ = g.fetch_columns(0, vector_);
  }

  INLINE bool is_idle() const { return image_ >= g_.images(); }
  INLINE auto tap(int down, int across) const { return g_.load_tap(down, across, vector_); }

  // Zeros in the padding.
  INLINE Input input(int y, int x) const {
    Input input = {};
    if (static_cast<u32>(first_y_ + y) < g_.height() && static_cast<u32>(first_x_ + x) < g_.width())
      input = load_pack<G::kLanes>(corner_ + y * g_.row_stride() + x * g_.pixel_stride());
    return input;
  }

  INLINE void finish(const TileSums<G>& sums) const {
#pragma unroll
    for (int pixel = 0; pixel < G::kTileHeight * G::kTileWidth; ++pixel) {
      const int i = pixel / G::kTileWidth;
      const int j = pixel % G::kTileWidth;
      if (top_ + i >= g_.out_height() || left_ + j >= g_.out_width()) continue;
      const int row = (image_ * g_.out_height() + top_ + i) * g_.out_width() + left_ + j;
      g_.finish(0, row, vector_, columns_, g_.fetch(0, row, vector_), sums[i][j]);
    }
  }

 private:
  const G& g_;
  int vector_, left_, top_, image_, first_y_, first_x_;
  const typename G::Element* corner_;
  typename G::ColumnOperands columns_;
};

template <class G>
INLINE void convolve(const G& g) {
  // A small filter is loaded whole, while the kernel before still runs.
  constexpr bool kEarlyTaps = G::kConstantB && G::kTapsHeight * G::kTapsWidth * G::kLanes <= 200;

  const Tile<G> tile(g);
  Pack<typename G::Weight, G::kLanes> taps[G::kTapsHeight][G::kTapsWidth];
  if constexpr (kEarlyTaps) {
#pragma unroll
    for (int i = 0; i < G::kTapsHeight * G::kTapsWidth; ++i) {
      taps[i / G::kTapsWidth][i % G::kTapsWidth] = tile.tap(i / G::kTapsWidth, i % G::kTapsWidth);
    }
  }
  wait_for_previous_kernel();
  if (tile.is_idle()) return;

  TileSums<G> sums = {};
  slide<G>(
      sums, [&](int y, int x) { return tile.input(y, x); },
      [&](int down, int across, bool is_new) {
        if (!kEarlyTaps && is_new) taps[down][across] = tile.tap(down, across);
        return taps[down][across];
      });
  tile.finish(sums);
}

}  // namespace depthwise
