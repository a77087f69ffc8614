// A convolution, then a depthwise convolution or max pool, and perhaps a pointwise convolution of
// that, in one kernel: a stem with its pool, or an inverted bottleneck.
//
// A block works through patches of the window's result. For each, it convolves the region of pixels
// under the patch into shared memory, kColumns channels at a time, and slides the window over that.
// With a third layer, it goes through all kTiles of channels, and that layer adds up over them.
// All weights stay in shared memory, and the next patch's pixels arrive while the window slides.
//
// The region's kRows lines are rows of kPitch pixels. The input has the same pitch, so the lines
// under any tap of the first filter are those of one copy, shifted.
#pragma once

#include "hopper.cuh"
#include "patch_window.cuh"
#include "register_epilogue.cuh"

namespace hopper {

template <class First, class Window, class Third>
class Patches {
 public:
  INLINE Patches(const First& first, const Window& window, const Third& third, char* memory)
      : first_(first),
        window_(window),
        third_(third),
        memory_(memory),
        base_(shared_address(memory)),
        warp_(__shfl_sync(~0U, threadIdx.x / 32, 0)) {
    across_ = (window.out_width() + Window::kPatchWidth - 1) / Window::kPatchWidth;
    down_ = (window.out_height() + Window::kPatchHeight - 1) / Window::kPatchHeight;
    patches_ = window.images() * down_ * across_;
    shares_ = kProjects ? 1 : (first.columns() + First::kColumns - 1) / First::kColumns;
    n0_ = blockIdx.x % shares_ * First::kColumns;
  }

  INLINE void run(const TensorMap& pixels, const TensorMap& first_b, const TensorMap& third_b) {
    if (warp_ == 0 && elect_one()) {
      prefetch(pixels);
      init_barrier(weights_barrier(), 1);
      init_barrier(pixels_barrier(), 1);
      fence_async_proxy();
      copy_weights(first_b, third_b);
    }
    __syncthreads();
    if (First::kTiles == 1) slider_.load(window_, n0_);
    wait_for_previous_kernel();
    const u32 stride = gridDim.x / shares_;
    copy_pixels(pixels, blockIdx.x / shares_);
    if (threadIdx.x == 0) first_.hints.prefetch();
    wait(weights_barrier(), 0);

    for (u32 patch = blockIdx.x / shares_, parity = 0; patch < patches_;
         patch += stride, parity ^= 1) {
      const PatchCorner corner = corner_of(patch);
      typename Third::Sum projected[kThirdSlabs][Third::kColumns / 2];
#pragma unroll 1
      for (int tile = 0; tile < First::kTiles; ++tile) {
        if (First::kTiles > 1) slider_.load(window_, tile * First::kColumns);
        convolve(corner, tile, parity, [&] {
          if (tile == First::kTiles - 1) copy_pixels(pixels, patch + stride);
        });
        slide(corner);
        if constexpr (kProjects) project(tile, projected);
      }
      if constexpr (kProjects) finish(corner, projected);
    }
  }

 private:
  using Link = typename Window::Element;
  using Slider = PatchWindow<Window, First::kColumns, First::kPitch, 128 * First::kWarpgroups>;
  static constexpr bool kProjects = Window::kHandsOn;
  static constexpr int kSlabs = First::kRows / 64 / First::kWarpgroups;
  static constexpr int kThirdSlabs = Third::kRows / 64 / First::kWarpgroups;
  static constexpr int kFirstStepBytes = First::kColumns * First::kRowBytes;
  static constexpr int kThirdStepBytes = Third::kColumns * Third::kRowBytes;

  INLINE u32 weights_barrier() const { return base_ + First::kBarrierOffset; }
  INLINE u32 pixels_barrier() const { return weights_barrier() + 8; }
  INLINE Link* region() const { return reinterpret_cast<Link*>(memory_ + First::kRegionOffset); }

  INLINE PatchCorner corner_of(u32 turn) const {
    const u32 patch = first_.hints.order(turn, patches_);
    return {static_cast<int>(patch / across_ / down_),
            static_cast<int>(patch / across_ % down_ * Window::kPatchHeight),
            static_cast<int>(patch % across_ * Window::kPatchWidth)};
  }
  INLINE int region_top(const PatchCorner& corner) const {
    return corner.top * Window::kStrideHeight - window_.padding_top();
  }
  INLINE int region_left(const PatchCorner& corner) const {
    return corner.left * Window::kStrideWidth - window_.padding_left();
  }

  INLINE void copy_weights(const TensorMap& first_b, const TensorMap& third_b) const {
    const int first_steps = First::kTiles * first_.steps();
    const int third_steps = kProjects ? third_.steps() : 0;
    arrive_expecting(weights_barrier(),
                     first_steps * kFirstStepBytes + third_steps * kThirdStepBytes);
    for (int i = 0; i < first_steps; ++i) {
      first_.copy_b(
          {first_b, base_ + First::kWeightsOffset + i * kFirstStepBytes, weights_barrier()}, 0,
          n0_ + i / first_.steps() * First::kColumns, i % first_.steps());
    }
    for (int step = 0; step < third_steps; ++step) {
      third_.copy_b(
          {third_b, base_ + First::kThirdWeightsOffset + step * kThirdStepBytes, weights_barrier()},
          0, 0, step);
    }
  }

  INLINE void copy_pixels(const TensorMap& pixels, u32 patch) const {
    if (warp_ != 0 || patch >= patches_) return;
    if (elect_one()) {
      const PatchCorner corner = corner_of(patch);
      arrive_expecting(pixels_barrier(), First::kBlocks * First::kCopiedLines * First::kRowBytes);
#pragma unroll
      for (int block = 0; block < First::kBlocks; ++block) {
        Copy{pixels, base_ + block * First::kBlockBytes, pixels_barrier()}.tile(
            block * First::kRowBytes / static_cast<int>(sizeof(typename First::Element)),
            region_left(corner) - first_.padding_left(), region_top(corner) - first_.padding_top(),
            corner.image);
      }
    }
    __syncwarp();
  }

  // `pixels_done` is called once no warp reads them for this tile any more.
  template <class Done>
  INLINE void convolve(const PatchCorner& corner, int tile, int parity, Done pixels_done) const {
    using Epilogue = RegisterEpilogue<First, kSlabs, 96>;
    const int my_lines = warp_ / 4 * kSlabs * 64;
    const int m0 = my_lines + warp_ % 4 * 16;
    Epilogue epilogue(first_, 0, m0, n0_ + tile * First::kColumns, [&](u32 line) {
      const u32 y = region_top(corner) + line / First::kPitch;
      const u32 x = region_left(corner) + line % First::kPitch;
      const bool inside = y < window_.height() && x < window_.width();
      return inside ? static_cast<int>((corner.image * window_.height() + y) * window_.width() + x)
                    : -1;
    });
    epilogue.fetch();

    typename Epilogue::Sums sums;
    const u64 a = operand_descriptor<First::kRowBytes>(base_ + my_lines * First::kRowBytes);
    const u64 b = operand_descriptor<First::kRowBytes>(base_ + First::kWeightsOffset +
                                                       tile * first_.steps() * kFirstStepBytes);
    wait(pixels_barrier(), parity);
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < First::kFilterTaps * First::kBlocks; ++step) {
      const int lines = first_.tap_lines(step / First::kBlocks);
      Stage<First>::multiply(
          sums, advance(a, step % First::kBlocks * First::kBlockBytes + lines * First::kRowBytes),
          advance(b, step * kFirstStepBytes), step);
    }
    wgmma_commit();
    wgmma_wait<0>();
    pin(sums);
    __syncthreads();  // the region and the third's operand are free too
    pixels_done();

    typename First::Result padding;
    const u32 words[] = {Slider::padding(), Slider::padding(), Slider::padding(),
                         Slider::padding()};
    memcpy(&padding, words, sizeof(padding));
    epilogue.hand_on(sums, padding, false, [&](int chunk, int i, const auto& result) {
      Link* to = region() + (m0 + Epilogue::line(i)) * First::kColumns + Epilogue::column(chunk);
      *reinterpret_cast<decltype(padding.bits)*>(to) = result.bits;
    });
    __syncthreads();
  }

  INLINE void slide(const PatchCorner& corner) const {
    slider_.run(window_, corner, region(), [&](int pixel, auto result) {
      const u32 offset = operand_offset<Third::kRowBytes, Third::kRows>(
          pixel, Slider::channel() * sizeof(typename Third::Element));
      *reinterpret_cast<decltype(result.bits)*>(memory_ + First::kThirdOperandOffset + offset) =
          result.bits;
    });
  }

  INLINE void project(int tile,
                      typename Third::Sum (&sums)[kThirdSlabs][Third::kColumns / 2]) const {
    constexpr int kSteps = First::kColumns * sizeof(typename Third::Element) / Third::kRowBytes;
    fence_async_proxy();
    __syncthreads();
    const u64 a = operand_descriptor<Third::kRowBytes>(
        base_ + First::kThirdOperandOffset + warp_ / 4 * kThirdSlabs * 64 * Third::kRowBytes);
    const u64 b = operand_descriptor<Third::kRowBytes>(base_ + First::kThirdWeightsOffset);
    wgmma_fence();
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      const int step = tile * kSteps + i;
      Stage<Third>::multiply(sums, advance(a, i * Third::kRows * Third::kRowBytes),
                             advance(b, step * kThirdStepBytes), step);
    }
    wgmma_commit();
    wgmma_wait<0>();
    pin(sums);
  }

  INLINE void finish(const PatchCorner& corner,
                     const typename Third::Sum (&sums)[kThirdSlabs][Third::kColumns / 2]) const {
    RegisterEpilogue<Third, kThirdSlabs, 128> epilogue(
        third_, 0, warp_ / 4 * kThirdSlabs * 64 + warp_ % 4 * 16, 0, [&](u32 pixel) {
          return pixel < Window::kPatchHeight * Window::kPatchWidth
                     ? Slider::row_of(window_, corner, pixel / Window::kPatchWidth,
                                      pixel % Window::kPatchWidth)
                     : -1;
        });
    epilogue.fetch();
    epilogue.finish(sums);
  }

  const First& first_;
  const Window& window_;
  const Third& third_;
  char* memory_;
  u32 base_;
  int warp_, n0_;
  u32 across_, down_, patches_, shares_;
  Slider slider_;
};

template <class First, class Window, class Third>
INLINE void convolve_patches(const First& first, const Window& window, const Third& third,
                             const TensorMap& pixels, const TensorMap& first_b,
                             const TensorMap& third_b) {
  extern __shared__ __align__(1024) char patch_memory[];
  Patches<First, Window, Third>(first, window, third, patch_memory).run(pixels, first_b, third_b);
}

// With no third layer, the first stands in for it, and nothing of that is used.
template <class First, class Window>
INLINE void convolve_patches(const First& first, const Window& window, const TensorMap& pixels,
                             const TensorMap& first_b) {
  convolve_patches(first, window, first, pixels, first_b, first_b);
}

}  // namespace hopper
