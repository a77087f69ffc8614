#include "passes/rewrites.h"

#include <gtest/gtest.h>

#include "ir/reference.h"
#include "ir/text.h"
#include "support/tensors.h"

namespace swage {
namespace {

// The expression of a value, which does not depend on the order of the nodes.
std::string formula(Value value) {
  Graph single;
  std::vector<Value> operands;
  std::string text;
  for (const Value& input : value.node->inputs) {
    operands.push_back(single.add_input("in" + std::to_string(operands.size()), input.type()));
    text += formula(input);
  }
  single.add_node(value.node->op, operands).precision = value.node->precision;
  return text + print_graph(single);
}

}  // namespace

Graph graph_of(const std::string& body) {
  return parse_graph("input %x: f32[1, 2, 2]\n" + body + "\noutput y = %y");
}

Graph optimised(const std::string& body, const PassOptions& options) {
  Graph graph = graph_of(body);
  run_portable_passes(graph, options);
  return graph;
}

void expect_rewrite(const std::string& before, const std::string& after) {
  SCOPED_TRACE(before);
  const Graph graph = optimised(before);
  const Graph expected = graph_of(after);
  EXPECT_EQ(formula(graph.outputs[0].value), formula(expected.outputs[0].value));
  EXPECT_EQ(graph.nodes.size(), expected.nodes.size());

  const TensorMap inputs = {{"x", testing::random_tensor(DType::f32, {1, 2, 2}, 1)}};
  const Tensor got = evaluate_graph(graph, inputs).at("y");
  const Tensor wanted = evaluate_graph(graph_of(before), inputs).at("y");
  ASSERT_EQ(got.shape(), wanted.shape());
  for (int64_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got.real(i), wanted.real(i), 1e-5);
}

void expect_unchanged(const std::string& body) { expect_rewrite(body, body); }

}  // namespace swage
