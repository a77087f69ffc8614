// A depthwise convolution or a max pool of a patch of pixels that lies in shared memory, for
// hopper_patch.cuh. `G` is as in depthwise.cuh; it also has kMaximum and the patch's size.
#pragma once

#include "depthwise.cuh"

// The greatest of each element of 16-byte vectors. A NaN stays.
template <class T>
class PackedMaximum {
 public:
  static INLINE u32 lowest() {
    return kSame<T, f16> ? 0xFC00FC00 : kSame<T, bf16> ? 0xFF80FF80 : kSame<T, i8> ? 0x80808080 : 0;
  }

  INLINE void take(const uint4& vector) {
    const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      high_[i] = greater(high_[i], words[i]);
      if (sizeof(T) == 1) low_[i] = greater(low_[i], words[i] << 8);
    }
  }

  INLINE Pack<T, 16 / sizeof(T)> result() const {
    const auto word = [&](int i) {
      return sizeof(T) == 1 ? __byte_perm(low_[i], high_[i], 0x7351) : high_[i];
    };
    return {{word(0), word(1), word(2), word(3)}};
  }

 private:
  // Bytes are compared as the upper halves of 16-bit integers.
  static INLINE u32 greater(u32 a, u32 b) {
    if constexpr (kSame<T, f16>) {
      asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else if constexpr (kSame<T, bf16>) {
      asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else if constexpr (kSame<T, i8>) {
      asm("max.s16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
      asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
  }

  u32 high_[4] = {lowest(), lowest(), lowest(), lowest()};
  u32 low_[4] = {lowest(), lowest(), lowest(), lowest()};
};

// Where a patch of the window's result starts.
struct PatchCorner {
  int image, top, left;
};

// The input has `Channels` channels, and `Pitch` pixels from one row to the next. Each of `Threads`
// threads keeps to one vector of channels.
template <class G, int Channels, int Pitch, int Threads>
class PatchWindow {
 public:
  using Element = typename G::Element;

  static INLINE u32 padding() {
    if constexpr (G::kMaximum) return PackedMaximum<Element>::lowest();
    return 0;
  }
  static INLINE int channel() { return threadIdx.x % kVectors * G::kLanes; }

  // Reads only constants.
  INLINE void load(const G& g, int first_channel) {
    has_vector_ = g.columns() % Channels == 0 || first_channel + channel() < g.columns();
    vector_ = has_vector_ ? u32(first_channel + channel()) / G::kLanes : 0;
    columns_ = g.fetch_columns(0, vector_);
    if constexpr (!G::kMaximum) {
#pragma unroll
      for (int i = 0; i < G::kTapsHeight * G::kTapsWidth; ++i)
        taps_[i] = g.load_tap(i / G::kTapsWidth, i % G::kTapsWidth, vector_);
    }
  }

  // Stores the results. If G hands them on instead, `take(pixel, result)` gets each, with zeros
  // past the last channel.
  template <class Take>
  INLINE void run(const G& g, const PatchCorner& corner, const Element* input, Take take) const {
    constexpr int kAcross = G::kPatchWidth / G::kTileWidth;
#pragma unroll 1
    for (u32 tile = threadIdx.x / kVectors; tile < G::kPatchHeight / G::kTileHeight * kAcross;
         tile += Threads / kVectors) {
      const int top = tile / kAcross * G::kTileHeight;
      const int left = tile % kAcross * G::kTileWidth;
      depthwise::TileSums<G> sums = {};
      combine(
          input + (top * G::kStrideHeight * Pitch + left * G::kStrideWidth) * Channels + channel(),
          sums);
#pragma unroll
      for (int pixel = 0; pixel < G::kTileHeight * G::kTileWidth; ++pixel) {
        const int i = pixel / G::kTileWidth;
        const int j = pixel % G::kTileWidth;
        const int row = row_of(g, corner, top + i, left + j);
        if constexpr (G::kHandsOn) {
          typename G::Result result = {};
          if (row >= 0 && has_vector_)
            result = g.result(0, row, vector_, columns_, g.fetch(0, row, vector_), sums[i][j]);
          take((top + i) * G::kPatchWidth + left + j, result);
        } else if (row >= 0 && has_vector_) {
          g.finish(0, row, vector_, columns_, g.fetch(0, row, vector_), sums[i][j]);
        }
      }
    }
  }

  // Negative outside the image.
  static INLINE int row_of(const G& g, const PatchCorner& corner, int y, int x) {
    const bool inside =
        (g.out_height() % G::kPatchHeight == 0 || corner.top + y < g.out_height()) &&
        (g.out_width() % G::kPatchWidth == 0 || corner.left + x < g.out_width());
    const int row =
        (corner.image * g.out_height() + corner.top + y) * g.out_width() + corner.left + x;
    __builtin_assume(!inside || row >= 0);
    return inside ? row : -1;
  }

 private:
  static constexpr int kVectors = Channels / G::kLanes;

  INLINE void combine(const Element* first, depthwise::TileSums<G>& sums) const {
    const auto input = [&](int y, int x) {
      return load_pack<G::kLanes>(first + (y * Pitch + x) * Channels);
    };
    if constexpr (G::kMaximum) {
      PackedMaximum<Element> maximum;
#pragma unroll
      for (int i = 0; i < G::kTapsHeight * G::kTapsWidth; ++i)
        maximum.take(
            input(i / G::kTapsWidth * G::kDilationHeight, i % G::kTapsWidth * G::kDilationWidth)
                .bits);
      const auto result = maximum.result();
#pragma unroll
      for (int lane = 0; lane < G::kLanes; ++lane) sums[0][0][lane] = result[lane];
    } else {
      depthwise::slide<G>(sums, input, [&](int down, int across, bool) {
        return taps_[down * G::kTapsWidth + across];
      });
    }
  }

  bool has_vector_;
  int vector_;
  typename G::ColumnOperands columns_;
  Pack<typename G::Weight, G::kLanes> taps_[G::kTapsHeight * G::kTapsWidth];
};
