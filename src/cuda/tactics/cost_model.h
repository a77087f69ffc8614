#pragma once

#include <string>

#include "build/backend.h"

namespace swage::cuda {

// The kernels that one set of the model's constants describes.
enum class Family : uint8_t {
  tiles,
  shared_tiles,  // whose sums pass through shared memory
  persistent,
  alternating,
  pair,
  patches,
  attention,
  wgmma_attention,
  depthwise,
  band,
  loops,
  self_attention
};

// What a candidate does at the `opt` sizes. All but `blocks` and `resident` count for one block, or
// for one tile where a block takes many in turn.
struct Work {
  Family family = Family::tiles;
  double blocks = 1;
  int resident = 1;         // on one multiprocessor
  int warps = 4;            // that compute
  double products = 0;      // cycles of the tensor cores
  double copied = 0;        // bytes from L2
  double accesses = 0;      // rows that the copy engine reads, or transactions of loads and stores
  double instructions = 0;  // of all warps, outside the tensor cores
  double stored = 0;        // bytes
  double steps = 0;         // barriers that it passes
  double trips = 0;         // times that it waits for memory
  int cluster = 1;
};

// For a layer whose buffers all move once.
double estimate_us(const Work& work, const Layer& layer);

// A candidate with that estimate.
Candidate estimated(std::string name, const Work& work, const Layer& layer,
                    std::function<Realization()> realize);

// For one step of 64 rows along `step_bytes` of K: narrow tiles wait for shared memory.
double wgmma_cycles(int columns, int step_bytes);

// Of one thread, for each element that passes through the layer's expression and is stored.
double instructions_per_element(const Layer& layer);

// Of all warps, for 64 queries and a tile of keys.
double softmax_instructions(const Attention& attention, int keys);

}  // namespace swage::cuda
