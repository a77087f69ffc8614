#pragma once

#include <vector>

#include "ir/graph.h"

namespace swage {

// A `T` for each node of one graph, also for those added later. It lies in the nodes' order, so a
// walk over a large graph does not miss the cache at each step as it would with a hash table.
template <class T>
class NodeTable {
 public:
  T& operator[](const Node* node) {
    if (node->number >= entries_.size()) entries_.resize(node->number + 1);
    return entries_[node->number];
  }
  T at(const Node* node) const {
    return node->number < entries_.size() ? entries_[node->number] : T();
  }

 private:
  std::vector<T> entries_;
};

}  // namespace swage
