#pragma once

// The text form of a graph, which is also the lasting half of a plan:
//
//   dim batch {min=1, opt=8, max=32}
//   require {left=..., right=...}
//   input %image: f32[batch, 3, 8, 8] channels_last
//   %0 = constant f32[] [0]
//   %1 = constant f32[16, 3, 3, 3] @0
//   %2 = conv{window={...}}(%image, %1) : f32[batch, 16, 6, 6] fp16 from ["/stem/Conv"]
//   %3 = max(%2, %0)
//   output features = %3
//
// `max(...)` is short for `pointwise{fn=max}(...)`, and `@0` is a tensor of the weight table.
// Result types, precision and sources are optional. A type that is given is checked.
//
// A node without results starts with `do`. Bodies follow the operands of their node, each in braces
// and with value names of its own. `values [{min=0, max=9}]` after an input gives Port::values.

#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace swage {

// The tensors that a graph's text refers to by number.
class WeightTable {
 public:
  WeightTable() = default;
  explicit WeightTable(std::vector<Tensor> tensors);

  // Tensors of equal type, shape and content get one number.
  int add(const Tensor& tensor);

  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  std::vector<Tensor> tensors_;
  std::multimap<uint64_t, int> by_checksum_;
};

// Small constants are written out. Large ones go to `weights`, or are written out if it is null.
std::string print_graph(const Graph& graph, WeightTable* weights = nullptr);

Graph parse_graph(std::string_view text, const WeightTable* weights = nullptr);

}  // namespace swage
