#include <gtest/gtest.h>

#include <regex>

#include "ir/text.h"
#include "passes/rewrites.h"

namespace swage {
namespace {

// The marks in `body` are the expected ones. The passes start without them.
void expect_marks(const std::string& body) {
  const std::string plain = std::regex_replace(body, std::regex(" fp16"), "");
  EXPECT_EQ(print_graph(optimised(plain, {.precision = Precision::fp16})),
            print_graph(graph_of(body)));
}

TEST(Precision, MaskedScoresStayWideUpToTheSoftmax) {
  for (const std::string low : {"-3.4e38", "-1e9", "-10000"}) {
    expect_marks("%l = constant f32[] [" + low + R"(] %k = mul(%x, %l) %s = matmul(%x, %x) fp16
        %a = add(%s, %k) %t = transpose{perm=[0, 2, 1]}(%a) %p = softmax{axis=2}(%t) fp16
        %y = matmul(%p, %x) fp16)");
  }
  expect_marks("%l = constant f32[] [-100] %k = mul(%x, %l) fp16 %y = add(%x, %k) fp16");
}

TEST(Precision, ALimitIsLargeOnlyWhereItIsReached) {
  const std::string limit = "%l = constant f32[] [-3e38] ";
  expect_marks(limit + "%y = max(%x, %l) fp16");
  expect_marks(limit + "%y = min(%x, %l)");
  expect_marks(limit + "%k = constant f32[2] [0, -inf] %a = add(%x, %k) fp16 %y = max(%a, %l)");
}

TEST(Precision, AMatmulKeepsOperandsThatWouldOverflow) {
  expect_marks(R"(%l = constant f32[] [1e6] %a = mul(%x, %l) %m = matmul(%a, %x)
                  %d = div(%m, %l) fp16 %y = matmul(%d, %x) fp16)");
}

TEST(Precision, PowersStayWideUntilTheyAreBroughtBack) {
  expect_marks(R"(%q = mul(%x, %x) %c = mul(%q, %x) %k = constant f32[] [0.044715]
                  %s = mul(%c, %k) %a = add(%x, %s) %t = tanh(%a) fp16 %y = mul(%x, %t) fp16)");
  expect_marks(R"(%q = mul(%x, %x) %s = reduce{axes=[2]}(%q) %r = sqrt(%s)
                  %k = constant f32[] [1e-12] %m = max(%r, %k) %y = div(%x, %m) fp16)");
  expect_marks("%e = exp(%x) %s = reduce{axes=[1, 2]}(%e) %y = div(%e, %s) fp16");
}

TEST(Precision, StepsTowardsAnIndexStayWide) {
  expect_marks(R"(%t = tanh(%x) fp16 %a = add(%t, %x) %k = constant f32[] [1000] %m = mul(%a, %k)
                  %y = cast{dtype=i64}(%m) fp16)");
}

}  // namespace
}  // namespace swage
