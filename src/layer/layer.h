#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/op.h"
#include "layer/expr.h"

namespace swage {

// A buffer as one layer sees it. Its address is aligned to 16 bytes.
struct BufferUse {
  DType dtype = DType::f32;
  Dim size = {};          // in elements
  bool constant = false;  // fixed once the engine is loaded
  bool internal = false;  // between a joint layer's parts, so that it takes no memory

  static void fields(auto& self, auto&& visit) {
    visit("dtype", self.dtype);
    visit("size", self.size);
    visit("constant", self.constant);
    visit("internal", self.internal);
  }
};

// A tensor inside a buffer. Offset and strides count elements.
struct View {
  int buffer = 0;
  Dim offset = {};
  Shape shape = {};
  std::vector<Dim> strides = {};

  static void fields(auto& self, auto&& visit) {
    visit("buffer", self.buffer);
    visit("offset", self.offset);
    visit("shape", self.shape);
    visit("strides", self.strides);
  }

  int rank() const { return static_cast<int>(shape.size()); }
  Dim address(std::span<const Dim> coordinates) const;

  // The same, where an axis of extent 1 takes any coordinate.
  Dim broadcast_address(std::vector<Dim> coordinates) const;
};

// softmax(scores) V for the operands Q [..., queries, size], K [..., size, keys] and V. The layer's
// window runs over the keys.
struct Attention {
  // Its `anchor` instruction is the product of the query and the key.
  Expr scores = {};

  // A query whose weights are NaN, as when all keys are masked, gives zeros.
  bool zero_undefined_rows = false;

  static void fields(auto& self, auto&& visit) {
    visit("scores", self.scores);
    visit("zero_undefined_rows", self.zero_undefined_rows);
  }
};

// Says that a layer is op::ChunkMoments of the whole buffer `source`: those of the chunk at element
// `a` go to `2 * a / chunk`. The layer that writes `source` may then add them up on the way.
struct MomentsOfBuffer {
  int source = 0;
  int chunk = 0;
  int64_t row_length = 0;
  bool center = true;

  static void fields(auto& self, auto&& visit) {
    visit("source", self.source);
    visit("chunk", self.chunk);
    visit("row_length", self.row_length);
    visit("center", self.center);
  }
};

// One launch: an optional anchor with a fused expression around it. For each point of `shape`, it
// evaluates `body` and stores the result, converted, at element `store_index` of `store_buffer`.
//
// Coordinate i runs over shape[i], and coordinate shape.size() + j over window[j]. The window is
// what `reduce` instructions range over. With `stores_window`, the body is evaluated and stored at
// each point of the window too, as a softmax is.
//
// A layer names no buffer of the plan and no node, so equal layers have equal text. What it stores
// never overlaps what it loads.
struct Layer {
  std::vector<BufferUse> buffers = {};

  // None, or a convolution, matmul or pool of `operands`, whose result has `shape`.
  Op anchor = {};
  std::vector<View> operands = {};
  bool tf32 = false;  // f32 operands may be rounded to TF32

  // In place of `anchor`.
  std::optional<Attention> attention = {};

  Shape shape = {};
  Shape window = {};
  Expr body = {};
  int store_buffer = 0;
  Dim store_index = {};
  bool stores_window = false;

  // With a standalone anchor (see ops/standalone.h), there is no body. Its operands and its result
  // are dense and row-major, and the result starts at element 0 of `store_buffer`. It may need
  // bytes of its own.
  std::optional<int> scratch_buffer = {};

  std::optional<MomentsOfBuffer> moments = {};

  // A joint layer does what these do, in order. They all have its `buffers`; beside those, it has
  // only a `shape` and the last one's `store_buffer`.
  std::vector<Layer> parts = {};

  static void fields(auto& self, auto&& visit) {
    visit("buffers", self.buffers);
    visit("anchor", self.anchor);
    visit("operands", self.operands);
    visit("tf32", self.tf32);
    visit("attention", self.attention);
    visit("shape", self.shape);
    visit("window", self.window);
    visit("body", self.body);
    visit("store_buffer", self.store_buffer);
    visit("store_index", self.store_index);
    visit("stores_window", self.stores_window);
    visit("scratch_buffer", self.scratch_buffer);
    visit("moments", self.moments);
    visit("parts", self.parts);
  }
};

std::string print_layer(const Layer& layer);
Layer parse_layer(std::string_view text);

// The coordinates of loops `first`, `first + 1`, ... over `shape`.
std::vector<Dim> coordinates_of(const Shape& shape, int first = 0);

// `index` with coordinate i replaced by coordinates[i].
Dim at_coordinates(const Dim& index, std::span<const Dim> coordinates);

// `index` as a strided view over `shape`, if it is linear in the coordinates.
std::optional<View> as_view(int buffer, const Dim& index, const Shape& shape);

// The same computation with no anchor: that becomes a reduction over a window.
Layer expand_anchor(const Layer& layer);

}  // namespace swage
