#include "passes/pipeline.h"

#include <fmt/core.h>

#include "base/check.h"
#include "ir/verify.h"
#include "passes/passes.h"
#include "swage/log.h"

namespace swage {

namespace {

using Pass = std::function<void(Graph&)>;

void apply_with_bodies(const Pass& pass, Graph& graph) {
  pass(graph);
  for (const auto& node : graph.nodes) {
    for (Graph* body : node->op.bodies()) apply_with_bodies(pass, *body);
  }
}

// Each kind of rule makes work for the other.
std::vector<Rule> folding_and_simplification_rules() {
  std::vector<Rule> rules = constant_folding_rules();
  for (Rule& rule : simplification_rules()) rules.push_back(std::move(rule));
  return rules;
}

}  // namespace

void run_portable_passes(Graph& graph, const PassOptions& options) {
  RewriteCounter counter;
  const auto rewrite = [&](std::vector<Rule> (*make_rules)()) -> Pass {
    return [&counter, make_rules](Graph& each) { Rewriter::run(each, make_rules(), counter); };
  };

  const std::vector<std::pair<std::string_view, Pass>> passes = {
      {"dead-code", [](Graph& each) { each.remove_dead_nodes(); }},
      {"fold-constants", rewrite(constant_folding_rules)},
      {"simplify", rewrite(folding_and_simplification_rules)},
      {"fold-batch-norm", rewrite(batch_norm_rules)},
      {"common-subexpressions", rewrite([] { return std::vector{common_subexpression_rule()}; })},
      {"recognise-norms", rewrite(norm_rules)},
      {"recognise-softmax", rewrite(softmax_rules)},
      {"move-scales", rewrite(product_scale_rules)},
      {"merge-siblings",
       [&](Graph& each) {
         merge_sibling_products(each);
         rewrite(constant_folding_rules)(each);
       }},
      {"precision",
       [&](Graph& each) {
         if (&each == &graph) apply_precision(graph, options.precision, options.layer_precisions);
       }},
      {"fast-io",
       [&](Graph& each) {
         if (options.fast_io && &each == &graph) apply_fast_io(graph, options.precision);
       }},
  };
  for (const auto& pass : passes) {
    located([&] { return fmt::format("pass '{}'", pass.first); },
            [&] {
              const auto before = std::pair(graph.nodes_made(), counter.total());
              apply_with_bodies(pass.second, graph);
              // Most passes find nothing to do, and a large graph is slow to walk.
              if (&pass == &passes.front() ||
                  before != std::pair(graph.nodes_made(), counter.total()) ||
                  &pass == &passes.back())
                verify(graph);
            });
    if (options.observe) options.observe(pass.first, graph);
  }
  for (const auto& [rule, count] : counter.by_rule()) {
    log_message(LogLevel::debug, fmt::format("rule '{}' applied {} times", rule, count));
  }
}

}  // namespace swage
