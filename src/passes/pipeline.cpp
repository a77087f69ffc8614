#include "passes/pipeline.h"

#include <fmt/core.h>

#include "base/check.h"
#include "ir/verify.h"
#include "passes/passes.h"
#include "swage/log.h"

namespace swage {

void run_portable_passes(Graph& graph, const PassOptions& options) {
  RewriteCounter counter;
  const auto rewrite = [&](const std::vector<Rule>& rules) {
    Rewriter::run(graph, rules, counter);
  };
  const auto simplify = [&] {
    // Each kind of rule makes work for the other.
    std::vector<Rule> rules = constant_folding_rules();
    for (Rule& rule : simplification_rules()) rules.push_back(std::move(rule));
    rewrite(rules);
  };

  const std::vector<std::pair<std::string_view, std::function<void()>>> passes = {
      {"dead-code", [&] { graph.remove_dead_nodes(); }},
      {"fold-constants", [&] { rewrite(constant_folding_rules()); }},
      {"simplify", simplify},
      {"fold-batch-norm", [&] { rewrite(batch_norm_rules()); }},
      {"common-subexpressions", [&] { rewrite({common_subexpression_rule()}); }},
      {"precision", [&] { apply_precision(graph, options.precision); }},
      {"fast-io",
       [&] {
         if (options.fast_io) apply_fast_io(graph, options.precision);
       }},
  };
  for (const auto& pass : passes) {
    located([&] { return fmt::format("pass '{}'", pass.first); },
            [&] {
              pass.second();
              verify(graph);
            });
    if (options.observe) options.observe(pass.first, graph);
  }
  for (const auto& [rule, count] : counter.by_rule()) {
    log_message(LogLevel::debug, fmt::format("rule '{}' applied {} times", rule, count));
  }
}

}  // namespace swage
