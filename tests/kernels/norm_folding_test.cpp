#include "lower/norm_folding.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "ir/reference.h"
#include "kernels/kernel_case.h"
#include "ops/normalize.h"
#include "passes/pipeline.h"
#include "support/tensors.h"
#include "swage/measure.h"

namespace swage::testing {
namespace {

// A product, a norm and a product.
struct Block {
  int64_t width = 96;
  bool center = true;
  double offset = 0;
  double scale = 1;
  bool starts_with_product = true;
  bool shows_norm = false;
  Precision precision = Precision::fp16;
  std::function<Wire(CaseBuilder&, Wire)> before_norm = [](CaseBuilder&, Wire x) { return x; };

  Graph graph() const {
    Graph graph;
    CaseBuilder b(graph);
    Wire x = b.input({5, width});
    if (starts_with_product) x = b.matmul(x, b.weights({width, width}));
    x = before_norm(b, x + (b.weights({width}) + offset));
    const Wire normed =
        b.add(op::Normalize{{1}, 1e-5, center}, {x}) * (b.weights({width}) * 0.2 + 0.7) * scale +
        b.weights({width});
    b.output(b.matmul(normed, b.weights({width, 24})) + b.weights({24}));
    if (shows_norm) b.output(normed), b.output(normed * 2.0);
    run_portable_passes(graph, {precision});
    return graph;
  }
};

TEST(NormFolding, KeepsTheResult) {
  for (const Block& block : {Block{}, {.width = 48}, {.center = false}}) {
    const Graph graph = block.graph();
    const Graph folded = lower::with_folded_norms(graph).value_or(Graph());
    ASSERT_FALSE(folded.nodes.empty());
    EXPECT_TRUE(std::ranges::none_of(
        folded.nodes, [](const auto& node) { return node->op.template is<op::Normalize>(); }));
    TensorMap inputs;
    inputs.set(graph.inputs[0].name, random_tensor(DType::f32, {5, block.width}, 1));
    const std::string& output = graph.outputs[0].name;
    EXPECT_LT(
        compare(evaluate_graph(folded, inputs).at(output), evaluate_graph(graph, inputs).at(output))
            .relative_l2,
        1e-5);
  }
}

TEST(NormFolding, LeavesWhatWouldLoseAccuracy) {
  EXPECT_FALSE(lower::with_folded_norms(Block{.offset = 30}.graph()));
  EXPECT_FALSE(lower::with_folded_norms(Block{.scale = 1e-3}.graph()));
  EXPECT_FALSE(lower::with_folded_norms(Block{.scale = 1e3}.graph()));
  EXPECT_FALSE(lower::with_folded_norms(Block{.precision = Precision::fp32}.graph()));
}

TEST(NormFolding, LeavesAnInputThat16BitsMayNotHold) {
  const auto folds = [](const std::function<Wire(CaseBuilder&, Wire)>& step) {
    return lower::with_folded_norms(Block{.before_norm = step}.graph()).has_value();
  };
  const auto scaled_sum = [](double factor) {
    return [=](CaseBuilder& b, Wire x) {
      return (x + b.matmul(b.input({5, 8}), b.weights({8, 96}))) * factor;
    };
  };
  EXPECT_TRUE(folds(scaled_sum(2)));
  EXPECT_FALSE(folds(scaled_sum(1e-6)));
  EXPECT_FALSE(folds(scaled_sum(8000)));
  EXPECT_FALSE(folds(
      [](CaseBuilder& b, Wire x) { return x * b.matmul(b.input({5, 8}), b.weights({8, 96})); }));
  EXPECT_FALSE(folds([](CaseBuilder& b, Wire x) {
    return x + b.constant(Tensor::floats({5, 1}, {-60, -30, 0, 30, 60}));
  }));
}

TEST(NormFolding, LeavesANormThatIsPinnedToFp32) {
  const Graph graph = Block{}.graph();
  for (const auto& node : graph.nodes) {
    if (node->op.is<op::Normalize>()) node->precision = Precision::fp32;
  }
  EXPECT_FALSE(lower::with_folded_norms(graph));
}

TEST(NormFolding, LeavesWhatWouldSaveNoPass) {
  EXPECT_FALSE(lower::with_folded_norms(Block{.starts_with_product = false}.graph()));
  EXPECT_FALSE(lower::with_folded_norms(Block{.shows_norm = true}.graph()));
  EXPECT_FALSE(lower::with_folded_norms(Block{.width = 40}.graph()));
}

}  // namespace
}  // namespace swage::testing
