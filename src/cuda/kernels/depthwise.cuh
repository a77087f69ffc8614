// A depthwise convolution in one or two dimensions. A thread makes kLanes channels of a tile of
// kTileHeight by kTileWidth pixels; it reads each input once, and slides the filter in registers.
//
// `G` is generated. Beside the epilogue (see tactics/gemm_source.h), whose rows are pixels and
// whose columns are channels, it has the window's constants and sizes, load_input and load_tap.
#pragma once

#include "common.cuh"

namespace depthwise {

// The tap by which output `out` of a tile meets its input `in`, or -1.
INLINE constexpr int tap_between(int in, int out, int stride, int dilation, int taps) {
  const int reach = in - out * stride;
  return reach >= 0 && reach % dilation == 0 && reach / dilation < taps ? reach / dilation : -1;
}

template <class G>
INLINE void convolve(const G& g) {
  constexpr int kSpanHeight =
      (G::kTileHeight - 1) * G::kStrideHeight + (G::kTapsHeight - 1) * G::kDilationHeight + 1;
  constexpr int kSpanWidth =
      (G::kTileWidth - 1) * G::kStrideWidth + (G::kTapsWidth - 1) * G::kDilationWidth + 1;
  // A small filter is loaded whole, while the kernel before still runs.
  constexpr bool kEarlyTaps = G::kConstantB && G::kTapsHeight * G::kTapsWidth * G::kLanes <= 200;

  const u32 vectors = g.columns() / G::kLanes;
  const u32 tiles_across = (g.out_width() + G::kTileWidth - 1) / G::kTileWidth;
  const u32 tiles_down = (g.out_height() + G::kTileHeight - 1) / G::kTileHeight;
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int vector = thread % vectors;
  const int left = thread / vectors % tiles_across * G::kTileWidth;
  const int top = thread / vectors / tiles_across % tiles_down * G::kTileHeight;
  const int image = thread / vectors / tiles_across / tiles_down;

  launch_dependents();
  const typename G::ColumnOperands columns = g.fetch_columns(0, vector);
  typename G::Vector taps[G::kTapsHeight][G::kTapsWidth];
  if constexpr (kEarlyTaps) {
#pragma unroll
    for (int i = 0; i < G::kTapsHeight * G::kTapsWidth; ++i) {
      taps[i / G::kTapsWidth][i % G::kTapsWidth] =
          g.load_tap(i / G::kTapsWidth, i % G::kTapsWidth, vector);
    }
  }
  wait_for_previous_kernel();
  if (image >= g.images()) return;

  const int first_y = top * G::kStrideHeight - g.padding_top();
  const int first_x = left * G::kStrideWidth - g.padding_left();
  const auto* corner = g.input_address(image, vector) + i64{first_y} * g.row_stride() +
                       i64{first_x} * g.pixel_stride();
  f32 sums[G::kTileHeight][G::kTileWidth][G::kLanes] = {};
#pragma unroll
  for (int y = 0; y < kSpanHeight; ++y) {
    const bool row_inside = static_cast<u32>(first_y + y) < g.height();
#pragma unroll
    for (int x = 0; x < kSpanWidth; ++x) {
      typename G::Vector input = {};
      if (row_inside && static_cast<u32>(first_x + x) < g.width()) {
        input = load_pack<G::kLanes>(corner + y * g.row_stride() + x * g.pixel_stride());
      }
#pragma unroll
      for (int pixel = 0; pixel < G::kTileHeight * G::kTileWidth; ++pixel) {
        const int i = pixel / G::kTileWidth;
        const int j = pixel % G::kTileWidth;
        const int down = tap_between(y, i, G::kStrideHeight, G::kDilationHeight, G::kTapsHeight);
        const int across = tap_between(x, j, G::kStrideWidth, G::kDilationWidth, G::kTapsWidth);
        if (down < 0 || across < 0) continue;
        // The tile's first pixel meets each tap first.
        if (!kEarlyTaps && pixel == 0) taps[down][across] = g.load_tap(down, across, vector);
#pragma unroll
        for (int lane = 0; lane < G::kLanes; ++lane)
          sums[i][j][lane] += input[lane] * taps[down][across][lane];
      }
    }
  }

#pragma unroll
  for (int pixel = 0; pixel < G::kTileHeight * G::kTileWidth; ++pixel) {
    const int i = pixel / G::kTileWidth;
    const int j = pixel % G::kTileWidth;
    if (top + i >= g.out_height() || left + j >= g.out_width()) continue;
    const int row = (image * g.out_height() + top + i) * g.out_width() + left + j;
    g.finish(0, row, vector, columns, g.fetch(0, row, vector), sums[i][j]);
  }
}

}  // namespace depthwise
