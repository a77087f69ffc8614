// The product that makes an attention's Q, K and V, and that attention, for short sequences.
//
// A tile of the product is one head of one sequence: all its rows, and the head's columns of the
// three. Its results go to shared memory, where the attention reads them, and no further. Blocks
// take many tiles in turn, with a warpgroup for each 64 rows.
//
// `Product` is an interleaved GEMM that hands on its results. `Heads` is the attention, with
// first_row(head) and first_column(head, matrix), which say where a tile lies. Its batches are the
// heads of all sequences.
#pragma once

#include "hopper_attention.cuh"
#include "hopper_ring.cuh"
#include "register_epilogue.cuh"

namespace hopper {

template <class Product, class Heads>
class SelfAttention {
 public:
  INLINE SelfAttention(const Product& product, const Heads& heads, const TensorMap& a,
                       const TensorMap& b, char* memory)
      : product_(product),
        heads_(heads),
        ring_(product, a, b, memory),
        matrices_(shared_address(memory) + Ring::kBytes),
        warp_(__shfl_sync(~0U, threadIdx.x / 32, 0)) {}

  INLINE void run() const {
    ring_.set_up(warp_ == kWarps);
    if (warp_ == kWarps) {
      if (elect_one())
        ring_.produce(blockIdx.x, gridDim.x, heads_.batches(),
                      [&](u32 turn) { return tile_at(turn); });
      return;
    }
    wait_for_previous_kernel();
    typename Ring::Position at;
    for (u32 turn = blockIdx.x; turn < heads_.batches(); turn += gridDim.x) take(tile_at(turn), at);
  }

 private:
  static constexpr int kWarps = Product::kRows / 16;
  static constexpr int kSize = Heads::kHeadSize;
  static constexpr int kMatrixBytes = Product::kRows * 128;
  using Ring = TileRing<Product, kWarps>;
  using Softmax = attention::RunningSoftmax<Heads, 64>;

  // To the epilogue, it is a product of its own, whose columns lie side by side.
  struct Tile : Product {
    int head, first_row, queries, keys, values;

    INLINE void copy_a(const Copy& copy, int step) const {
      Product::copy_a(copy, 0, first_row, step);
    }
    INLINE void copy_b(const Copy& copy, int step) const {
#pragma unroll
      for (int column = 0; column < Product::kColumns; column += kSize)
        Product::copy_b(copy.shifted(column * Product::kRowBytes), 0, place(column), step);
    }

    INLINE int columns() const { return Product::kColumns; }
    INLINE auto fetch_columns(int batch, int vector) const {
      return Product::fetch_columns(batch, vector_at(vector));
    }
    INLINE auto fetch(int batch, int row, int vector) const {
      return Product::fetch(batch, row, vector_at(vector));
    }
    template <class... Operands>
    INLINE auto result(int batch, int row, int vector, const Operands&... operands) const {
      return Product::result(batch, row, vector_at(vector), operands...);
    }

    INLINE u32 place(u32 column) const {
      return (column < kSize ? queries : column < 2 * kSize ? keys : values) + column % kSize;
    }
    INLINE int vector_at(int vector) const { return place(vector * 8) / 8; }
  };

  INLINE Tile tile_at(u32 turn) const {
    const int head = product_.hints.order(turn, heads_.batches());
    return {product_,
            head,
            heads_.first_row(head),
            heads_.first_column(head, 0),
            heads_.first_column(head, 1),
            heads_.first_column(head, 2)};
  }

  INLINE u32 matrix(int number) const { return matrices_ + number * kMatrixBytes; }

  INLINE void take(const Tile& tile, typename Ring::Position& at) const {
    const int my_row = warp_ * 16;
    const int length = heads_.rows();
    RegisterEpilogue<Tile, 1, 128> epilogue(
        tile, 0, my_row, 0, [&](int line) { return line < length ? tile.first_row + line : -1; },
        length == Product::kRows);
    Softmax softmax(heads_, tile.head, my_row);
    f32 sums[1][Product::kColumns / 2];
    ring_.template multiply<1>(
        sums, warp_ / 4 * 64, at,
        [&](int) {
          epilogue.fetch();
          softmax.fetch(0);
        },
        [] {});

    // A thread's words land where its sums lay, so the matrices' columns stay interleaved. That
    // cancels in the scores, and leaves the attention's results in whole vectors.
    sync_first_threads<32 * kWarps>();  // the last tile's matrices are done with
    epilogue.hand_on(
        sums, typename Product::Result{}, false, [&](int chunk, int i, const auto& result) {
          const u32 line = my_row + 8 * i + threadIdx.x % 8;
          const u32 byte = chunk * 32 % kSize * 2 + threadIdx.x % 32 / 8 * 16;
          store_fragments(
              matrix(chunk * 32 / kSize) + operand_offset<128, Product::kRows>(line, byte),
              result.bits);
        });
    fence_async_proxy();
    sync_first_threads<32 * kWarps>();

    f32 scores[Heads::kKeys / 8][4];
    multiply_keys<Heads>(scores, matrix(0) + warp_ / 4 * 64 * 128, kMatrixBytes, matrix(1));
    const bool has_queries = length == Product::kRows || my_row < length;
    if (has_queries) softmax.weigh(0, scores);
    multiply_values<Heads>(softmax.sums, scores, matrix(2), [] {});
    if (has_queries) softmax.finish_interleaved();
  }

  const Product& product_;
  const Heads& heads_;
  Ring ring_;
  u32 matrices_;
  int warp_;
};

template <class Product, class Heads>
INLINE void project_and_attend(const Product& product, const Heads& heads, const TensorMap& a,
                               const TensorMap& b) {
  extern __shared__ __align__(1024) char attention_memory[];
  SelfAttention<Product, Heads>(product, heads, a, b, attention_memory).run();
}

}  // namespace hopper
