#include "lower/fusion.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <unordered_set>

#include "lower/index_maps.h"
#include "ops/branch.h"
#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/check_index.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/conv.h"
#include "ops/gather.h"
#include "ops/input.h"
#include "ops/loop.h"
#include "ops/matmul.h"
#include "ops/moments.h"
#include "ops/normalize.h"
#include "ops/plugin_call.h"
#include "ops/pointwise.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/read_sizes.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/softmax.h"
#include "ops/standalone.h"

namespace swage::lower {
namespace {

// Both bound a kernel's compile time and its number of parameters.
constexpr int kLargestGroup = 96;
constexpr int kLargestRecomputation = 48;

// Leaves room for a few steps on one input, such as those from a mask to a bias.
constexpr int kInputCost = 38;

bool is_anchor(const Node& node) {
  return is_strided_anchor(node) ||
         node.op.is<op::Reduce, op::Softmax, op::Normalize, op::ChunkMoments>();
}

bool is_leaf(const Node& node) { return node.op.is<op::Input, op::Constant>(); }

// How a root's coordinates reach a value. Equal paths read the same element.
struct Path {
  int parent = -1;
  const Node* through = nullptr;
  bool bijective = true;
  bool repeats = false;
  int length = 0;
};

// A place where an expression reads a value.
struct Site {
  const Node* root = nullptr;
  int path = 0;
  bool operator==(const Site&) const = default;
};

class Planner {
 public:
  Planner(const Graph& graph, bool fuse_attention) {
    for (const Port& port : graph.outputs) {
      ++fusion_.use_counts[port.value];
      written_.insert(port.value.node);
    }
    for (const auto& node : graph.nodes) {
      for (const Value& input : node->inputs) ++fusion_.use_counts[input];
    }
    if (fuse_attention) find_attentions(graph);
    for (const auto& node : graph.nodes) survey(*node);
    trace_feeding_anchors(graph);
    for (const auto& node : graph.nodes | std::views::reverse) decide(*node);
  }

  Fusion take() { return std::move(fusion_); }

 private:
  void find_attentions(const Graph& graph) {
    for (const auto& node : graph.nodes) {
      const std::optional<AttentionMatch> match = match_attention(*node, fusion_.use_counts);
      if (!match || fusion_.attentions.contains(match->product)) continue;
      in_attention_.insert(match->members.begin(), match->members.end());
      fusion_.attentions[node.get()] = *match;
    }
  }

  bool is_memory_use(const Node& node, int input) const {
    if (fusion_.attentions.contains(&node)) return input == 1;
    return is_strided_anchor(node) || is_opaque(node) ||
           node.op.is<op::ChunkMoments, op::RowStatistic>() ||
           (node.op.is<op::Gather>() && input == 0);
  }

  Use::Role role_of(const Node& node) const {
    if (fusion_.attentions.contains(&node)) return Use::Role::attention_values;
    return in_attention_.contains(&node) ? Use::Role::attention_queries_or_keys
                                         : Use::Role::operand;
  }

  void survey(const Node& node) {
    int cost = node.op.is<op::Input>() ? kInputCost : 1;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const Value input = node.inputs[i];
      if (is_memory_use(node, i)) {
        fusion_.memory_uses[input].push_back({&node, i, role_of(node)});
        (node.op.is<op::Concat>() ? written_ : read_in_place_).insert(input.node);
      }
      const auto known = recomputation_.find(input.node);
      cost += known == recomputation_.end() ? kLargestRecomputation : known->second;
    }
    if (node.op.is<op::RowStatistic>()) cost = 1;
    const bool computable = !is_anchor(node) && !is_opaque(node);
    if (computable && cost <= kLargestRecomputation) recomputation_[&node] = cost;
  }

  bool is_in_memory(const Node& node) const {
    return written_.contains(&node) || read_in_place_.contains(&node);
  }

  void trace_feeding_anchors(const Graph& graph) {
    int position = 0;
    for (const auto& node : graph.nodes) {
      int latest = is_anchor(*node) ? ++position : 0;
      for (const Value& input : node->inputs) {
        if (!is_in_memory(*input.node)) latest = std::max(latest, feeding_anchors_[input.node]);
      }
      feeding_anchors_[node.get()] = latest;
    }
  }

  void decide(const Node& node) {
    if (is_leaf(node) || is_opaque(node)) return;
    std::vector<Site> sites = std::move(sites_[&node]);
    const bool in_memory = is_in_memory(node);
    if (is_view(node) && in_memory && !written_.contains(&node) && !can_store_through(node)) {
      read_in_place_.insert(node.inputs[0].node);
      return;
    }
    if (in_memory || !can_inline(node, sites)) {
      fusion_.groups[&node] = {};
      sites = {{&node, 0}};
    }
    for (const Site& site : sites) {
      Group& group = fusion_.groups[site.root];
      ++group.size;
      if (is_anchor(node) && !in_attention_.contains(&node)) adopt_anchor(group, node, site.path);
      for (int i = 0; i < std::ssize(node.inputs); ++i) {
        if (is_memory_use(node, i)) continue;
        read_at(*node.inputs[i].node, {site.root, extend(site.path, node, i)});
      }
    }
  }

  // Whether the view's source has no other use, so that it may as well be stored in this shape.
  bool can_store_through(const Node& view) {
    const Node* node = &view;
    while (is_bijective_view(*node) && fusion_.use_counts[node->inputs[0]] == 1) {
      node = node->inputs[0].node;
    }
    return !is_view(*node) && !is_leaf(*node) && !is_opaque(*node);
  }

  bool can_inline(const Node& node, const std::vector<Site>& sites) {
    if (recomputation_.contains(&node) || in_attention_.contains(&node)) return true;
    // Reading 8 bits is cheaper than reading what they stand for.
    const bool widens = node.op.is<op::Dequantize>() && is_8_bit(node.inputs[0].dtype());
    if (is_view(node) || widens) {
      return std::ranges::all_of(
          sites, [&](const Site& site) { return paths_[site.path].length < kLargestGroup; });
    }
    if (sites.size() != 1) return false;
    Group& group = fusion_.groups[sites[0].root];
    const Path& path = paths_[sites[0].path];
    // A product may fit in 16 bits only once it is scaled, so the two stay together.
    if (const Node* anchor = is_anchor(node) ? &node : product_under_factors(node)) {
      if (!path.bijective || (group.anchor && group.anchor != anchor)) return false;
      group.anchor = anchor;
      return true;
    }
    if (node.op.is<op::Quantize>() && !may_take_feeding_anchor(node, sites[0])) return false;
    return !path.repeats && group.size < kLargestGroup;
  }

  // A quantized value whose anchor is another layer's is best stored by that layer.
  bool may_take_feeding_anchor(const Node& node, const Site& site) {
    const int feeding = feeding_anchors_[&node];
    if (feeding == 0) return true;
    const Node* taken = fusion_.groups[site.root].anchor;
    return paths_[site.path].bijective && (!taken || feeding_anchors_[taken] == feeding) &&
           promised_anchors_.try_emplace(site.root, feeding).first->second == feeding;
  }

  // The product that `node` only dequantizes, or the matmul that it only multiplies or divides by
  // numbers or a norm's deviations, if nothing else needs it.
  const Node* product_under_factors(const Node& node) const {
    if (node.op.is<op::Dequantize>()) {
      const Value sums = node.inputs[0];
      const bool is_private =
          fusion_.use_counts.at(sums) == 1 && !in_attention_.contains(sums.node);
      return is_private && sums.node->op.is<op::Conv, op::MatMul>() ? sums.node : nullptr;
    }
    const auto* pointwise = node.op.as<op::Pointwise>();
    if (!pointwise || (pointwise->fn != Fn::mul && pointwise->fn != Fn::div)) return nullptr;
    const Value factor = node.inputs[1];
    const Value scaled = node.inputs[0];
    const bool is_number = factor.node->op.is<op::Constant>() && factor.rank() == 0;
    const Node& unshaped =
        factor.node->op.is<op::Reshape>() ? *factor.node->inputs[0].node : *factor.node;
    if ((!is_number && !unshaped.op.is<op::RowStatistic>()) || fusion_.use_counts.at(scaled) != 1)
      return nullptr;
    return scaled.node->op.is<op::MatMul>() ? scaled.node : product_under_factors(*scaled.node);
  }

  void adopt_anchor(Group& group, const Node& anchor, int path) const {
    group.anchor = &anchor;
    for (; path != 0; path = paths_[path].parent) group.views.push_back(paths_[path].through);
  }

  void read_at(const Node& node, const Site& site) {
    // Two sites are enough to show that a value is shared.
    std::vector<Site>& sites = sites_[&node];
    if (sites.size() < 2 && std::ranges::find(sites, site) == sites.end()) sites.push_back(site);
  }

  int extend(int parent, const Node& node, int input) {
    const Shape& operand = node.inputs[input].shape();
    const Shape& result = node.types[0].shape;
    const bool broadcasts = node.op.is<op::Pointwise, op::Cast, op::Broadcast, op::Gather,
                                       op::CheckIndex, op::Quantize, op::Dequantize>();
    const bool repeats = broadcasts && repeats_elements(operand, result);
    if (broadcasts && !repeats && operand.size() == result.size()) return parent;

    const auto [entry, is_new] =
        path_numbers_.try_emplace({parent, &node, input}, static_cast<int>(paths_.size()));
    if (is_new) {
      const Path before = paths_[parent];
      paths_.push_back({parent, &node, before.bijective && is_bijective_view(node),
                        before.repeats || repeats, before.length + 1});
    }
    return entry->second;
  }

  Fusion fusion_;
  std::unordered_set<const Node*> written_;        // into an output or a concatenation
  std::unordered_set<const Node*> read_in_place_;  // wherever it lies
  std::unordered_set<const Node*> in_attention_;
  std::unordered_map<const Node*, std::vector<Site>> sites_;

  // The size of each small expression of constants, coordinates and an input; each user recomputes
  // those.
  std::unordered_map<const Node*, int> recomputation_;

  // Anchors count from 1. For each node, the last that it depends on through no stored value; for
  // each root, the one that its quantized values wait for.
  std::unordered_map<const Node*, int> feeding_anchors_, promised_anchors_;

  std::vector<Path> paths_ = {Path{}};
  std::map<std::tuple<int, const Node*, int>, int> path_numbers_;
};

}  // namespace

bool is_strided_anchor(const Node& node) { return node.op.is<op::Conv, op::MatMul, op::Pool>(); }

bool is_control(const Node& node) { return node.op.is<op::ReadSizes, op::Branch, op::Loop>(); }

bool is_opaque(const Node& node) {
  return node.op.is<op::Concat, op::CallPlugin>() || is_control(node) || op::is_standalone(node.op);
}

Fusion plan_fusion(const Graph& graph, bool fuse_attention) {
  return Planner(graph, fuse_attention).take();
}

}  // namespace swage::lower
