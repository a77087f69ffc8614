#include <gtest/gtest.h>

#include "ir/text.h"
#include "ops/normalize.h"
#include "passes/rewrites.h"

namespace swage {
namespace {

const std::string kConstants = R"(
    %one = constant f32[] [1] %two = constant f32[] [2] %half = constant f32[] [0.5]
    %eps = constant f32[] [0.25] %zero = constant f32[] [0] %g = constant f32[2] [3, 5] )";

std::string mean(const std::string& result, const std::string& x, const std::string& axis = "2") {
  return result + "s = reduce{axes=[" + axis + "]}(" + x + ") " + result + " = div(" + result +
         "s, %two) ";
}

const std::string kCentered = mean("%m", "%x") + "%c = sub(%x, %m) ";
const std::string kVariance = kCentered + "%q = pow(%c, %two) " + mean("%v", "%q");
const std::string kRoot = "%e = add(%v, %eps) %d = sqrt(%e) ";
const std::string kLayerNorm = "%y = normalize{axes=[2], epsilon=0.25}(%x)";
const std::string kScaledNorm =
    "%g = constant f32[2] [3, 5] %n = normalize{axes=[2], epsilon=0.25}(%x) %p = mul(%n, %g) ";

void expect_near_miss(const std::string& body) {
  Graph graph = graph_of(kConstants + body);
  graph.remove_dead_nodes();
  EXPECT_EQ(print_graph(optimised(kConstants + body)), print_graph(graph));
}

TEST(Recognition, LayerNormInEachSpelling) {
  const std::string head = kConstants + kVariance;
  expect_rewrite(head + kRoot + "%y = div(%c, %d)", kLayerNorm);
  expect_rewrite(head + kRoot + "%r = div(%one, %d) %y = mul(%r, %c)", kLayerNorm);
  expect_rewrite(head + kRoot + "%b = broadcast{shape=[1, 2, 2]}(%d) %y = div(%c, %b)", kLayerNorm);
  expect_rewrite(head + "%e = add(%eps, %v) %k = neg(%half) %r = pow(%e, %k) %y = mul(%c, %r)",
                 kLayerNorm);
  expect_rewrite(head + kRoot + mean("%twin", "%x") + "%o = sub(%x, %twin) %y = div(%o, %d)",
                 kLayerNorm);
  expect_rewrite(kConstants + kCentered + "%q = mul(%x, %x) " + mean("%s", "%q") +
                     "%mm = mul(%m, %m) %w = sub(%s, %mm) %v = max(%w, %zero) " + kRoot +
                     "%y = div(%c, %d)",
                 kLayerNorm);
}

TEST(Recognition, NormsWithTheirScaleInside) {
  const std::string head = kConstants + kVariance + kRoot + "%r = div(%one, %d) %k = mul(%r, %g) ";
  expect_rewrite(head + "%p = mul(%c, %k) %y = neg(%p)", kScaledNorm + "%y = neg(%p)");
  expect_rewrite(head + "%a = mul(%g, %c) %p = div(%a, %d) %y = neg(%p)",
                 kScaledNorm + "%y = neg(%p)");
  expect_rewrite(head + "%a = mul(%x, %k) %b = mul(%m, %k) %o = sub(%g, %b) %y = add(%a, %o)",
                 kScaledNorm + "%y = add(%p, %g)");
}

TEST(Recognition, RmsNorm) {
  expect_rewrite(kConstants + "%q = mul(%x, %x) %s = reduce{axes=[1]}(%q) %v = mul(%s, %half) " +
                     kRoot + "%y = div(%x, %d)",
                 "%y = normalize{axes=[1], epsilon=0.25, center=false}(%x)");
  expect_rewrite(R"(%w = cast{dtype=f64}(%x) %two = constant f64[] [2] %q = pow(%w, %two) )" +
                     mean("%v", "%q") + "%d = sqrt(%v) %n = cast(%d) %y = div(%x, %n)",
                 "%y = normalize{axes=[2], center=false}(%x)");
}

TEST(Recognition, NormOverAVaryingAxis) {
  const auto is_recognised = [](const std::string& count) {
    Graph graph = parse_graph(R"(dim n {min=2, max=9} input %x: f32[3, n]
        %q = mul(%x, %x) %s = reduce{axes=[1]}(%q) %l = size_list{shape=[], values=[)" +
                              count + R"(]}() %n = cast(%l)
        %v = div(%s, %n) %d = sqrt(%v) %y = div(%x, %d) output y = %y)");
    run_portable_passes(graph, {});
    return graph.outputs[0].value.node->op.is<op::Normalize>();
  };
  EXPECT_TRUE(is_recognised("n"));
  EXPECT_FALSE(is_recognised("n - 1"));
}

TEST(Recognition, NearMissesOfNorms) {
  expect_near_miss(kVariance + kRoot + "%y = div(%x, %d)");
  expect_near_miss(kVariance + kRoot + "%y = mul(%c, %d)");
  expect_near_miss(kVariance + "%d = sqrt(%v) %e = add(%d, %eps) %y = div(%c, %e)");
  expect_near_miss(kVariance + "%e = add(%v, %g) %d = sqrt(%e) %y = div(%c, %d)");
  expect_near_miss(kVariance + kRoot + mean("%o", "%x", "1") + "%p = sub(%x, %o) %y = div(%p, %d)");
  expect_near_miss("%q = mul(%x, %x) %v = reduce{axes=[2]}(%q) " + kRoot + "%y = div(%x, %d)");
  expect_near_miss("%q = abs(%x) " + mean("%v", "%q") + kRoot + "%y = div(%x, %d)");
}

const std::string kPowers =
    "%m = reduce{kind=max, axes=[2]}(%x) %z = sub(%x, %m) %e = exp(%z) %s = reduce{axes=[2]}(%e) ";

TEST(Recognition, SoftmaxInEachSpelling) {
  expect_rewrite(kPowers + "%y = div(%e, %s)", "%y = softmax{axis=2}(%x)");
  expect_rewrite(kConstants + kPowers + "%r = div(%one, %s) %y = mul(%e, %r)",
                 "%y = softmax{axis=2}(%x)");
  expect_rewrite("%e = exp(%x) %s = reduce{axes=[1]}(%e) %y = div(%e, %s)",
                 "%y = softmax{axis=1}(%x)");
  expect_rewrite(kPowers + "%l = log(%s) %y = sub(%z, %l)", "%y = softmax{axis=2, log=true}(%x)");
}

TEST(Recognition, NearMissesOfSoftmax) {
  expect_near_miss(kPowers + "%t = add(%s, %one) %y = div(%e, %t)");
  expect_near_miss(kPowers + "%o = exp(%x) %y = div(%o, %s)");
  expect_near_miss(kPowers + "%l = log(%s) %y = sub(%x, %l)");
  expect_near_miss(kPowers + "%y = softmax{axis=1}(%z)");
  expect_near_miss("%e = exp(%x) %s = reduce{axes=[1, 2]}(%e) %y = div(%e, %s)");
}

TEST(Recognition, MasksOfZerosGo) {
  const std::string tail = "%a = add(%x, %k) %y = softmax{axis=2}(%a)";
  expect_rewrite("%k = constant f32[2] [0, 0] " + tail, "%y = softmax{axis=2}(%x)");
  expect_unchanged("%k = constant f32[2] [0, 1] " + tail);
  expect_unchanged("%k = constant f32[3, 1, 1] [0, 0, 0] " + tail);

  Graph graph = parse_graph(R"(dim n {min=1, max=9} input %x: f32[n, n]
      %i = iota{count=n}() %first = constant i64[] [0] %c = less_equal(%first, %i)
      %b = broadcast{shape=[n, n]}(%c) %zero = constant f32[] [0] %low = constant f32[] [-1e30]
      %k = select(%b, %zero, %low) %a = add(%x, %k) %y = softmax{axis=1}(%a) output y = %y)");
  run_portable_passes(graph, {});
  EXPECT_EQ(graph.nodes.size(), 2);
}

TEST(Recognition, GuardAgainstNanGoesUnlessARowCanBeHidden) {
  const auto attention = [](const std::string& mask, const std::string& weights) {
    return "%s = matmul(%x, %x) " + mask + " %a = add(%s, %k) " + weights +
           " = softmax{axis=2}(%a) ";
  };
  const std::string guard =
      "%n = equal(%p, %p) %i = bit_not(%n) %z = constant f32[] [0] %y = select(%i, %z, %p)";
  for (const char* mask :
       {"%k = constant f32[2] [-3e38, -3e38]", "%k = constant f32[2, 2] [0, -inf, 0, 0]",
        "%c = less(%x, %s) %f = cast(%c) %l = constant f32[] [-1e9] %k = mul(%f, %l)"}) {
    expect_rewrite(attention(mask, "%p") + guard, attention(mask, "%y"));
  }
  for (const char* mask :
       {"%k = constant f32[2, 2] [0, 0, -inf, -inf]", "%k = neg(%x)",
        "%c = less(%x, %s) %l = constant f32[] [-inf] %k = select(%c, %l, %s)"}) {
    expect_unchanged(attention(mask, "%p") + guard);
  }
}

}  // namespace
}  // namespace swage
