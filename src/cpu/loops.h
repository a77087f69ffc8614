#pragma once

#include <cstdint>
#include <vector>

#include "layer/layer.h"

namespace swage::cpu {

// One bit for each loop.
using LoopSet = uint64_t;

constexpr LoopSet loop_bit(int loop) { return LoopSet{1} << loop; }

struct Loop {
  int64_t extent = 1;
  int64_t step = 1;  // how much of it one block covers
  bool in_window = false;

  int64_t trips() const { return (extent + step - 1) / step; }
};

// An index as `offset + strides . coordinates + rest`.
struct Affine {
  int64_t offset = 0;
  Ints strides = {};
  std::vector<Dim::Term> rest = {};
  LoopSet rest_loops = 0;

  Affine() = default;
  Affine(const Dim& index, size_t loops);

  LoopSet strided_loops() const;
};

// A layer's loops, reshaped and ordered for the memory that it touches. A block is a rectangle of
// rows and columns from two of them. The row loop is never part of the window.
struct LoopNest {
  std::vector<Loop> loops;
  int row = 0, column = 0;
  std::vector<int> outer, window;  // the innermost comes first

  // One for each instruction, then the store's, in the coordinates of `loops`.
  std::vector<Dim> indices;
};

// The layer has no anchor and no symbols.
LoopNest plan_loops(const Layer& layer);

}  // namespace swage::cpu
