#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"
#include "ir/node_table.h"

namespace swage {

// A node that is known to apply the primitive `T`.
template <Primitive T>
struct Match {
  Node* node = nullptr;

  const T& op() const { return *node->op.template as<T>(); }
  Value input(int index) const { return node->inputs[index]; }
  Value value() const { return node->value(); }
};

template <Primitive T>
std::optional<Match<T>> producer(Value value) {
  if (!value.node->op.is<T>()) return std::nullopt;
  return Match<T>{value.node};
}

// Null unless `value` is a constant.
const Tensor* constant_of(Value value);

// Counts the rewrites of one compilation. To find the one that breaks a model, bisect
// SWAGE_MAX_REWRITES=N: only the first N happen, and the last of them is logged.
class RewriteCounter {
 public:
  RewriteCounter();

  bool is_spent() const { return limit_ && total_ >= *limit_; }
  void count(std::string_view rule, const Node& node);

  int64_t total() const { return total_; }
  const std::map<std::string, int64_t>& by_rule() const { return by_rule_; }

 private:
  std::optional<int64_t> limit_;
  int64_t total_ = 0;
  std::map<std::string, int64_t> by_rule_;
};

class Rewriter;

// Sees a node of one result, and gives a value of the same type to replace it, or declines. It may
// look at what the node depends on, but not at its users.
struct Rule {
  std::string_view name;
  std::function<std::optional<Value>(Rewriter&, Node&)> apply;
};

template <Primitive T>
Rule rule(std::string_view name, std::optional<Value> (*apply)(Rewriter&, Match<T>)) {
  return {name, [apply](Rewriter& rw, Node& node) -> std::optional<Value> {
            if (!node.op.is<T>()) return std::nullopt;
            return apply(rw, Match<T>{&node});
          }};
}

// Applies rules until none fits. It rewires users, frees a node as soon as it is dead, and hands
// its sources to what replaced it. One sweep takes time in proportion to the graph.
class Rewriter {
 public:
  static void run(Graph& graph, const std::vector<Rule>& rules, RewriteCounter& counter);

  Value add(Op op, std::vector<Value> inputs);

  // The constant that `op` gives for constant inputs.
  Value fold(Op op, std::vector<Value> inputs);

  // A copy of `node` with other inputs, which inherits its sources if it dies.
  Value rebuild(Node& node, std::vector<Value> inputs);

  // Of all results of its node: by the operands of live nodes, and by the outputs of the graph.
  int uses(Value value) const;

 private:
  using Sources = std::list<std::string>;

  Rewriter(Graph& graph, RewriteCounter& counter);

  bool sweep(const std::vector<Rule>& rules);
  bool try_rule(const Rule& rule, Node& node);
  void replace(Node& node, Value replacement, bool is_new);
  Sources release(Node& node, bool with_constants);
  bool is_dead(Node& node) const;
  Value current(Value value) const;
  void settle_sources();

  Graph& graph_;
  RewriteCounter& counter_;
  Node* matched_ = nullptr;
  NodeTable<int> uses_;
  NodeTable<Value> replacements_;
  std::map<const Node*, Node*> heirs_;

  // Lists, so that a long chain of rewrites passes them on without copies.
  std::unordered_map<Node*, Sources> inherited_;
};

}  // namespace swage
