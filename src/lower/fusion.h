#pragma once

#include <unordered_map>
#include <vector>

#include "ir/graph.h"
#include "lower/attention.h"

namespace swage::lower {

// The nodes that one layer computes. Only the root's value is stored.
struct Group {
  // A convolution, matmul, pool or reduction, or null. Its result reaches the root through
  // pointwise nodes and `views`, in that order, so each element makes one element of the root.
  const Node* anchor = nullptr;
  std::vector<const Node*> views;
  int size = 1;
};

// An input of a node.
struct Use {
  enum class Role : uint8_t { operand, attention_queries_or_keys, attention_values };

  const Node* node = nullptr;
  int input = 0;
  Role role = Role::operand;
};

struct Fusion {
  std::unordered_map<const Node*, Group> groups;  // by their roots

  // For each value, the nodes that need it in memory, such as convolutions.
  std::unordered_map<Value, std::vector<Use>> memory_uses;
  std::unordered_map<Value, int> use_counts;

  // By the matmul with the values, which is their anchor.
  std::unordered_map<const Node*, AttentionMatch> attentions;

  bool is_root(const Node& node) const { return groups.contains(&node); }
};

// A convolution, matmul or pool: its tactics read their operands through strides.
bool is_strided_anchor(const Node& node);

// A node that the host takes part in: it reads sizes, branches or loops.
bool is_control(const Node& node);

// A node whose result no expression can compute.
bool is_opaque(const Node& node);

// Decides which values are stored. All others are computed inside the layers that use them.
Fusion plan_fusion(const Graph& graph, bool fuse_attention);

}  // namespace swage::lower
