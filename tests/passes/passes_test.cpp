#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "ir/reference.h"
#include "ir/text.h"
#include "passes/rewrites.h"
#include "support/tensors.h"

namespace swage {
namespace {

std::string conv(const std::string& weights) {
  return "%w = constant f32[2, 2, 1] " + weights +
         " %c = conv{window={strides=[1], dilations=[1], before=[0], after=[0]}}(%x, %w) from "
         "[conv] ";
}

const std::string kConv = conv("[1, 2, 3, 4]");
const std::string kScale = "%s = constant f32[2, 1] [2, 4] ";
const std::string kBatchNorm = kConv + kScale + R"(
    %b = constant f32[2, 1] [1, 3] %1 = add(%c, %b) from [conv]
    %2 = mul(%s, %1) from [scale] %y = sub(%2, %b) from [shift])";

TEST(Passes, FoldConstantsThatStaySmall) {
  expect_rewrite("%a = constant f32[] [3] %b = mul(%a, %a) %dead = neg(%x) %y = add(%x, %b)",
                 "%b = constant f32[] [9] %y = add(%x, %b)");
  expect_unchanged("%a = constant f32[] [3] %y = broadcast{shape=[200, 200]}(%a)");
}

TEST(Passes, KeepWhatDependsOnSizes) {
  Graph graph = parse_graph(R"(dim n {max=2} input %x: f32[n] %a = constant f32[3] [1, 2, 3]
    %y = slice{starts=[n], steps=[1], shape=[1]}(%a) output y = %y)");
  run_portable_passes(graph, {});
  EXPECT_EQ(evaluate_graph(graph, {{"x", Tensor(DType::f32, {2})}}).at("y").real(0), 3);
}

TEST(Passes, MergeViews) {
  expect_rewrite("%a = transpose{perm=[1, 0, 2]}(%x) %y = transpose{perm=[0, 2, 1]}(%a)",
                 "%y = transpose{perm=[1, 2, 0]}(%x)");
  expect_rewrite("%a = reshape{shape=[4]}(%x) %b = reshape{shape=[1, 2, 2]}(%a) %y = neg(%b)",
                 "%y = neg(%x)");
  expect_rewrite("%a = broadcast{shape=[3, 2, 2]}(%x) %y = broadcast{shape=[2, 3, 2, 2]}(%a)",
                 "%y = broadcast{shape=[2, 3, 2, 2]}(%x)");
  expect_rewrite(R"(%a = slice{starts=[0, 0, 1], steps=[1, 1, -1], shape=[1, 2, 2]}(%x)
                    %y = slice{starts=[0, 1, 1], steps=[1, 1, 1], shape=[1, 1, 1]}(%a))",
                 "%y = slice{starts=[0, 1, 0], steps=[1, 1, -1], shape=[1, 1, 1]}(%x)");
  expect_unchanged("%y = transpose{perm=[0, 2, 1]}(%x)");
  expect_unchanged("%z = constant f32[] [0] %y = pad{before=[0, 0, 1], after=[0, 0, -1]}(%x, %z)");
}

TEST(Passes, DropOnlyExactIdentities) {
  expect_rewrite("%a = cast{dtype=f64}(%x) %b = cast(%a) %y = neg(%b)", "%y = neg(%x)");
  expect_unchanged("%a = cast{dtype=f16}(%x) %y = cast(%a)");
  expect_rewrite("%k = constant f32[2] [1, 1] %a = mul(%k, %x) %y = neg(%a)", "%y = neg(%x)");
  expect_unchanged("%k = constant f32[2, 1, 1] [1, 1] %y = mul(%x, %k)");
  expect_unchanged("%k = constant f32[] [1] %y = div(%k, %x)");
  expect_unchanged("%k = constant f32[] [0] %y = add(%x, %k)");
}

TEST(Passes, MergeTwins) {
  expect_rewrite(
      "%j = constant f32[] [2] %k = constant f32[] [2] %a = max(%x, %j) %b = max(%x, %k) %y = "
      "add(%a, %b)",
      "%j = constant f32[] [2] %a = max(%x, %j) %y = add(%a, %a)");
  expect_unchanged("%a = softmax{axis=1}(%x) %b = softmax{axis=2}(%x) %y = add(%a, %b)");
}

TEST(Passes, FoldBatchNorm) {
  expect_rewrite(kBatchNorm,
                 conv("[2, 4, 12, 16]") + "%b = constant f32[2, 1] [1, 9] %y = add(%c, %b)");
  expect_rewrite(
      "%w = constant f32[1, 2, 2] [2, 4, 6, 8] %m = matmul(%x, %w) %s = constant f32[2] [2, 4] %y "
      "= div(%m, %s)",
      "%w = constant f32[1, 2, 2] [1, 1, 3, 2] %y = matmul(%x, %w)");
  expect_unchanged(kConv + "%s = constant f32[2] [2, 4] %y = mul(%c, %s)");
  expect_unchanged(kConv + kScale + "%y = div(%s, %c)");
  expect_unchanged(kConv + kScale + "%m = mul(%c, %s) %y = add(%m, %c)");
  expect_unchanged(kConv + kScale +
                   "%b = constant f32[2] [1, 3] %a = add(%c, %b) %y = mul(%a, %s)");
}

TEST(Passes, CarrySources) {
  const Graph graph = optimised(kBatchNorm);
  const Node& sum = *graph.outputs[0].value.node;
  EXPECT_THAT(sum.sources, ::testing::ElementsAre("conv", "scale", "shift"));
  EXPECT_THAT(sum.inputs[0].node->sources, ::testing::ElementsAre("conv"));
}

TEST(Passes, HandleDeepGraphs) {
  constexpr int kDepth = 30000;
  std::string body = "%0 = neg(%x)";
  for (int i = 1; i <= kDepth; ++i) {
    body += fmt::format(" %{0} = reshape{{shape=[4]}}(%{1}) from [n{0}]", i, i - 1);
  }
  const Graph graph = optimised(body + " %y = abs(%" + std::to_string(kDepth) + ")");
  ASSERT_EQ(graph.nodes.size(), 4);
  EXPECT_EQ(graph.nodes[2]->sources.size(), kDepth);
}

TEST(Passes, StopAtTheRewriteLimit) {
  setenv("SWAGE_MAX_REWRITES", "1", 1);
  const Graph graph = optimised("%a = cast(%x) %b = cast(%a) %y = cast(%b)");
  unsetenv("SWAGE_MAX_REWRITES");
  EXPECT_EQ(graph.nodes.size(), 3);
}

TEST(Passes, HalveWeightsThatFit) {
  const auto result = [](const std::string& weights) {
    const std::string body = "%w = constant f32[1, 2, 1] " + weights + " %y = matmul(%x, %w)";
    return print_graph(optimised(body, {.precision = Precision::fp16}));
  };
  EXPECT_EQ(result("[1, 2]"),
            print_graph(graph_of(
                "%h = constant f16[1, 2, 1] [1, 2] %w = cast(%h) fp16 %y = matmul(%x, %w) fp16")));
  EXPECT_EQ(result("[1, 1e5]"),
            print_graph(graph_of("%w = constant f32[1, 2, 1] [1, 1e5] %y = matmul(%x, %w)")));
}

TEST(Passes, NarrowFloatPortsForFastIo) {
  Graph graph = parse_graph(
      "input %x: f32[1, 1, 1, 1] input %i: i32[1, 1, 1, 1] %y = neg(%x) output y = %y output j = "
      "%i");
  run_portable_passes(graph, {.fast_io = true});
  EXPECT_EQ(print_graph(graph), print_graph(parse_graph(R"(
    input %x: f16[1, 1, 1, 1] channels_last input %i: i32[1, 1, 1, 1]
    %a = cast(%x) from [x] %b = neg(%a) %y = cast{dtype=f16}(%b) from [y]
    output y = %y channels_last output j = %i)")));
}

}  // namespace
}  // namespace swage
