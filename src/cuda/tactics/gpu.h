#pragma once

#include <string>

#include "layer/layer.h"

namespace swage::cuda {

// What tactics and their cost models know of the target. The rates are an H100's; only their
// ratios matter, since estimates merely rank candidates.
struct Gpu {
  int architecture = 90;

  static constexpr int kMultiprocessors = 132;
  static constexpr double kMemoryBytesPerUs = 2.8e6;
  static constexpr double kLaunchUs = 1.2;

  bool has_dependent_launch() const { return architecture >= 90; }
  bool has_mma() const { return architecture >= 80; }
  bool has_fp8() const { return architecture >= 89; }
  bool has_wgmma() const { return architecture == 90; }
  int shared_bytes_per_block() const;
};

// Takes "sm_90". Throws InputError for any other form, or an architecture that NVRTC lacks.
Gpu parse_target(const std::string& target);

// How many such blocks a Hopper multiprocessor holds; 0 if not even one.
int resident_blocks(int threads, int shared_bytes, int registers);

// Enough that no more than `resident` blocks fit. Blocks that share out all the work among them end
// together only if each multiprocessor gets as many.
int shared_bytes_for_only(int resident, int shared_bytes);

// The least time in which the layer's buffers can move, at the `opt` sizes.
double memory_floor_us(const Layer& layer);

}  // namespace swage::cuda
