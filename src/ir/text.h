#pragma once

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
