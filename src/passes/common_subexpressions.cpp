#include <tuple>

#include "base/fields.h"
#include "ir/text.h"
#include "passes/passes.h"

namespace swage {
namespace {

class Twins {
 public:
  std::optional<Value> operator()(Rewriter&, Node& node) {
    // Operands come before their users, so one sweep finds every twin.
    const Tensor* constant = constant_of(node.value());
    std::string op = constant ? to_text(constants_.add(*constant)) : to_text(node.op);
    const Value first =
        seen_.try_emplace({std::move(op), node.inputs, node.precision}, node.value()).first->second;
    if (first.node == &node) return std::nullopt;
    return first;
  }

 private:
  WeightTable constants_;
  std::map<std::tuple<std::string, std::vector<Value>, Precision>, Value> seen_;
};

}  // namespace

Rule common_subexpression_rule() { return {"merge-twins", Twins()}; }

}  // namespace swage
