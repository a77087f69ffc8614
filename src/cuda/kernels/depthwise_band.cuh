// A long 1-D depthwise convolution of stride 1, on the tensor cores of sm_90 and later.
//
// For one channel, 16 neighbouring outputs are the product of a band matrix, whose rows are the
// filter shifted by one place each, with the inputs under them. The 8 columns of a product are 8
// segments of the block's stretch of positions. Each of kVectors warps takes 8 channels. On the way
// in, the pixels are turned so that a channel's positions lie side by side; on the way out, back.
//
// `G` is as in depthwise.cuh, with kVectors, kSegment and the layout of the shared memory.
#pragma once

#include "ampere.cuh"

namespace depthwise {

template <class G>
class Band {
 public:
  INLINE Band(const G& g, char* memory) : g_(g), memory_(memory) {
    const u32 shares = g.columns() / (8 * G::kVectors);
    const u32 stretches = (g.out_width() + kPositions - 1) / kPositions;
    const u32 block = g.hints.block();
    vector_ = block % shares * G::kVectors + my_vector();
    first_ = block / shares % stretches * kPositions;
    image_ = block / shares / stretches;
  }

  INLINE void run() const {
    if (threadIdx.x == 0) g_.hints.prefetch();
    const auto columns = g_.fetch_columns(0, vector_);
    tabulate_filter();
    wait_for_previous_kernel();
    turn_input();
    __syncthreads();
    f32 sums[8][kTiles][4] = {};
#pragma unroll
    for (int channel = 0; channel < 8; ++channel)
      multiply(threadIdx.x / 32 * 8 + channel, sums[channel]);
    __syncthreads();  // from here on, the memory holds the sums
    put_sums(sums);
    __syncthreads();
    finish(columns);
  }

 private:
  using Element = typename G::Element;
  static constexpr int kPositions = 8 * G::kSegment;
  static constexpr int kTiles = G::kSegment / 16;
  static constexpr int kSpan = (G::kTapsWidth - 1) * G::kDilationWidth + 1;
  static constexpr int kBandBlocks = (kSpan + 30) / 16;
  static constexpr int kInputPairs = (kTiles + kBandBlocks) / 2;  // of blocks of 16
  static constexpr int kInputs = 7 * G::kSegment + 32 * kInputPairs;
  static constexpr int kEntries = 16 * kBandBlocks + 14;
  static constexpr int kSumPitch = 8 * G::kVectors + 4;

  static INLINE int lane() { return threadIdx.x % 32; }
  static INLINE int my_vector() { return threadIdx.x % G::kVectors; }

  // The gaps after segments and vectors keep the eight rows of each matrix in different banks.
  INLINE u32 input_address(u32 channel, u32 position) const {
    return ampere::shared_address(memory_) + channel * G::kChannelBytes +
           channel / 8 * (64 / G::kVectors) + 2 * (position + position / G::kSegment * 8);
  }
  INLINE u32* table(int channel) const {
    return reinterpret_cast<u32*>(memory_ + G::kTableOffset) + channel * G::kTablePitch;
  }
  INLINE f32* sums_at(u32 position, int vector) const {
    return reinterpret_cast<f32*>(memory_) + position * kSumPitch +
           position / (2 * G::kSegment) * 8 + 8 * vector;
  }

  INLINE uint4 filter_at(int reach) const {
    const bool is_tap = static_cast<u32>(reach) < kSpan && reach % G::kDilationWidth == 0;
    return is_tap ? g_.load_tap(0, reach / G::kDilationWidth, vector_).bits : uint4{};
  }

  // Entry i of a channel holds its filter at the reaches i - 15 and i - 14.
  INLINE void tabulate_filter() const {
#pragma unroll
    for (int first = 0; first < kEntries; first += 32) {
      const int entry = first + threadIdx.x / G::kVectors;
      const uint4 low = filter_at(entry - 15);
      const uint4 high = filter_at(entry - 14);
      const u32 lows[] = {low.x, low.y, low.z, low.w};
      const u32 highs[] = {high.x, high.y, high.z, high.w};
      if (entry >= kEntries) break;
#pragma unroll
      for (int i = 0; i < 8; ++i)
        table(8 * my_vector() + i)[entry] =
            __byte_perm(lows[i / 2], highs[i / 2], i % 2 ? 0x7632 : 0x5410);
    }
  }

  // A warp's 32 vectors are four matrices, one for each of their words.
  INLINE void turn_input() const {
    constexpr int kRounds = (kInputs + 31) / 32;
    const auto offset_in_round = [](int quad_lane) {
      return (threadIdx.x / 32 * 4 + quad_lane) / G::kVectors * 8;
    };
    const Element* pixels = g_.input_address(image_, vector_);
    uint4 vectors[kRounds] = {};
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const int position = 32 * round + offset_in_round(lane() % 4) + lane() / 4;
      const int x = first_ - g_.padding_left() + position;
      if (position < kPositions + kSpan - 1 && static_cast<u32>(x) < g_.width())
        vectors[round] = load_pack<8>(pixels + x * g_.pixel_stride()).bits;
    }
    const int source = lane() % 8 / 2;
    const int channel = source % G::kVectors * 8 + lane() / 8 * 2 + lane() % 2;
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       input_address(channel, 32 * round + offset_in_round(source))),
                   "r"(vectors[round].x), "r"(vectors[round].y), "r"(vectors[round].z),
                   "r"(vectors[round].w)
                   : "memory");
    }
  }

  INLINE void multiply(int channel, f32 (&sums)[kTiles][4]) const {
    u32 band[2 * kBandBlocks + 1];
#pragma unroll
    for (int i = 0; i <= 2 * kBandBlocks; ++i)
      band[i] = table(channel)[8 * i + 7 + lane() % 4 * 2 - lane() / 4];
#pragma unroll
    for (int pair = 0; pair < kInputPairs; ++pair) {
      u32 inputs[4];
      ampere::load_matrices(
          inputs, input_address(channel, lane() % 8 * G::kSegment + 32 * pair + lane() / 8 * 8));
#pragma unroll
      for (int i = 0; i < 2 * kTiles; ++i) {
        const int half = i / kTiles;
        const int tile = i % kTiles;
        const int block = 2 * pair + half - tile;
        if (block < 0 || block >= kBandBlocks) continue;
        const u32 a[] = {band[2 * block + 1], band[2 * block], band[2 * block + 2],
                         band[2 * block + 1]};
        ampere::multiply<Element>(sums[tile], a, inputs[2 * half], inputs[2 * half + 1]);
      }
    }
  }

  INLINE void put_sums(const f32 (&sums)[8][kTiles][4]) const {
#pragma unroll
    for (int i = 0; i < 4 * kTiles; ++i) {
      const int tile = i / 4;
      const int k = i % 4;
      f32* to = sums_at((lane() % 4 * 2 + k % 2) * G::kSegment + 16 * tile + k / 2 * 8 + lane() / 4,
                        threadIdx.x / 32);
#pragma unroll
      for (int c = 0; c < 8; c += 4)
        store_pack(to + c, {sums[c][tile][k], sums[c + 1][tile][k], sums[c + 2][tile][k],
                            sums[c + 3][tile][k]});
    }
  }

  INLINE void finish(const typename G::ColumnOperands& columns) const {
#pragma unroll
    for (int first = 0; first < kPositions; first += 32) {
      const int position = first + threadIdx.x / G::kVectors;
      if (first_ + position >= g_.out_width()) break;
      const auto low = load_pack<4>(sums_at(position, my_vector()));
      const auto high = load_pack<4>(sums_at(position, my_vector()) + 4);
      const f32 sums[] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
      const int row = image_ * g_.out_width() + first_ + position;
      g_.finish(0, row, vector_, columns, g_.fetch(0, row, vector_), sums);
    }
  }

  const G& g_;
  char* memory_;
  int vector_, first_, image_;
};

template <class G>
INLINE void convolve_band(const G& g) {
  extern __shared__ __align__(16) char band_memory[];
  Band<G>(g, band_memory).run();
}

}  // namespace depthwise
