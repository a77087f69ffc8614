#include <gmock/gmock.h>

#include "ir/reference.h"
#include "ir/text.h"
#include "ops/constant.h"
#include "swage/error.h"

namespace swage {
namespace {

struct Case {
  std::string call;
  std::vector<std::string> operands;
  std::string expected;  // the result, or a part of the error
};

Graph graph_of(const Case& test) {
  std::string text;
  std::string names;
  for (size_t i = 0; i < test.operands.size(); ++i) {
    const std::string name = "%" + std::to_string(i);
    text += name + " = constant " + test.operands[i] + "\n";
    names += (i > 0 ? ", " : "") + name;
  }
  return parse_graph(text + "%y = " + test.call + "(" + names + ") output y = %y");
}

void expect_results(const std::vector<Case>& cases) {
  for (const Case& test : cases) {
    Graph result;
    result.add(op::Constant{evaluate_graph(graph_of(test), {}).at("y")}, {});
    EXPECT_EQ(print_graph(result), "%0 = constant " + test.expected + "\n") << test.call;
  }
}

const std::string kMatrix = "f32[2, 3] [1, 2, 3, 4, 5, 6]";
const std::string kImage = "f32[1, 1, 3, 3] [1, 2, 3, 4, 5, 6, 7, 8, 9]";
const std::string kLine = "window={strides=[1], dilations=[1], before=[0], after=[0]}";
const std::string kHalving =
    "window={strides=[2, 2], dilations=[1, 1], before=[1, 0], after=[0, 1]}";

TEST(Ops, FloatFunctions) {
  expect_results({
      {"add", {"f32[2, 1] [10, 20]", "f32[3] [1, 2, 3]"}, "f32[2, 3] [11, 12, 13, 21, 22, 23]"},
      {"add", {"f16[] [2048]", "f16[] [1]"}, "f16[] [2048]"},
      {"mul", {"f32[0, 2] []", "f32[] [2]"}, "f32[0, 2] []"},
      {"max", {"f32[3] [nan, 1, -1]", "f32[3] [0, nan, 0]"}, "f32[3] [nan, nan, 0]"},
      {"min", {"f64[3] [nan, 1, -1]", "f64[3] [0, nan, 0]"}, "f64[3] [nan, nan, -1]"},
      {"sign", {"bf16[4] [-3, 0, 2, nan]"}, "bf16[4] [-1, 0, 1, nan]"},
      {"round", {"f32[3] [0.5, 1.5, -2.5]"}, "f32[3] [0, 2, -2]"},
      {"mod", {"f32[2] [-7, 7]", "f32[2] [3, -3]"}, "f32[2] [2, -2]"},
      {"sigmoid", {"f32[3] [-200, 0, 200]"}, "f32[3] [0, 0.5, 1]"},
      {"less_equal", {"f32[3] [1, 2, nan]", "f32[] [1]"}, "bool[3] [1, 0, 0]"},
      {"select", {"bool[2, 1] [1, 0]", "f16[2] [1, 2]", "f16[] [9]"}, "f16[2, 2] [1, 2, 9, 9]"},
  });
}

TEST(Ops, IntegerFunctions) {
  expect_results({
      {"add", {"i8[] [127]", "i8[] [1]"}, "i8[] [-128]"},
      {"add", {"i64[] [9007199254740992]", "i64[] [1]"}, "i64[] [9007199254740993]"},
      {"div", {"i32[2] [-7, 7]", "i32[2] [2, 0]"}, "i32[2] [-3, 0]"},
      {"div", {"i64[] [-9223372036854775808]", "i64[] [-1]"}, "i64[] [-9223372036854775808]"},
      {"rem", {"i32[3] [-7, 7, 7]", "i32[3] [3, -3, 0]"}, "i32[3] [-1, 1, 0]"},
      {"mod", {"i32[3] [-7, 7, 7]", "i32[3] [3, -3, 0]"}, "i32[3] [2, -2, 0]"},
      {"pow", {"i32[4] [3, 2, -1, -1]", "i32[4] [4, -1, -3, -2]"}, "i32[4] [81, 0, -1, 1]"},
      {"shift_left", {"u8[2] [129, 1]", "u8[2] [1, 200]"}, "u8[2] [2, 0]"},
      {"shift_right", {"i8[2] [-8, -8]", "i8[2] [1, -1]"}, "i8[2] [-4, -1]"},
      {"bit_not", {"bool[2] [0, 1]"}, "bool[2] [1, 0]"},
      {"less", {"u64[] [1]", "u64[] [-1]"}, "bool[] [1]"},
  });
}

TEST(Ops, Views) {
  expect_results({
      {"transpose{perm=[1, 0]}", {kMatrix}, "f32[3, 2] [1, 4, 2, 5, 3, 6]"},
      {"reshape{shape=[6]}", {kMatrix}, "f32[6] [1, 2, 3, 4, 5, 6]"},
      {"broadcast{shape=[2, 2]}", {"u8[2, 1] [1, 2]"}, "u8[2, 2] [1, 1, 2, 2]"},
      {"slice{starts=[1, 2], steps=[1, -2], shape=[1, 2]}", {kMatrix}, "f32[1, 2] [6, 4]"},
      {"slice{starts=[9, 0], steps=[1, 1], shape=[0, 2]}", {kMatrix}, "f32[0, 2] []"},
      {"pad{before=[1, -1], after=[0, -1]}", {kMatrix, "f32[] [9]"}, "f32[3, 1] [9, 2, 5]"},
      {"concat{axis=1}",
       {"f32[2, 1] [7, 8]", "f32[2, 0] []", kMatrix},
       "f32[2, 4] [7, 1, 2, 3, 8, 4, 5, 6]"},
      {"cast{dtype=i32}", {"f32[2] [-1.5, nan]"}, "i32[2] [-1, 0]"},
      {"iota{count=3}", {}, "i64[3] [0, 1, 2]"},
      {"size_list{shape=[2], values=[4, 5]}", {}, "i64[2] [4, 5]"},
  });
}

TEST(Ops, Accumulations) {
  expect_results({
      {"reduce{axes=[0]}", {kMatrix}, "f32[1, 3] [5, 7, 9]"},
      {"reduce{axes=[0]}", {"f32[3] [1e8, 1, -1e8]"}, "f32[1] [1]"},
      {"reduce{kind=product, axes=[1]}", {kMatrix}, "f32[2, 1] [6, 120]"},
      {"reduce{kind=max, axes=[0]}", {"i8[0] []"}, "i8[1] [-128]"},
      {"reduce{kind=min, axes=[0]}", {"f32[0] []"}, "f32[1] [inf]"},
      {"softmax", {"f32[2, 2] [1000, 0, 1000, -inf]"}, "f32[2, 2] [0.5, 1, 0.5, 0]"},
      {"softmax{log=true}", {"f32[2] [0, -1000]"}, "f32[2] [0, -1000]"},
      {"matmul", {kMatrix, "f32[3, 1] [1, 10, 100]"}, "f32[2, 1] [321, 654]"},
      {"matmul", {"i32[2, 1, 2] [1, 2, -3, 4]", "i32[1, 2, 1] [5, -6]"}, "i32[2, 1, 1] [-7, -39]"},
      {"matmul", {"f32[1, 0] []", "f32[0, 2] []"}, "f32[1, 2] [0, 0]"},
      {"conv{" + kHalving + "}",
       {kImage, "f32[1, 1, 2, 2] [1000, 100, 10, 1]"},
       "f32[1, 1, 2, 2] [12, 30, 4578, 6090]"},
      {"conv{groups=2, " + kLine + "}",
       {"i32[2, 2, 1] [1, 2, 3, 4]", "i32[4, 1, 1] [1, -1, 10, 100]"},
       "i32[2, 4, 1] [1, -1, 20, 200, 3, -3, 40, 400]"},
      {"conv{window={strides=[1], dilations=[2], before=[0], after=[0]}}",
       {"f32[1, 2, 3] [1, 2, 3, 4, 5, 6]", "f32[1, 2, 2] [1000, 100, 10, 1]"},
       "f32[1, 1, 1] [1346]"},
      {"pool{kind=sum, taps=[2, 2], " + kHalving + "}", {kImage}, "f32[1, 1, 2, 2] [3, 3, 24, 15]"},
      {"pool{taps=[2], window={strides=[1], dilations=[1], before=[1], after=[0]}}",
       {"f32[1, 1, 2] [-3, -5]"},
       "f32[1, 1, 2] [-3, -3]"},
  });
}

TEST(Ops, RejectBadOperandsAndAttributes) {
  const std::vector<Case> cases = {
      {"add", {kMatrix}, "takes 2 inputs"},
      {"add", {kMatrix, "i32[] [1]"}, "f32 and i32"},
      {"add", {kMatrix, "f32[2] [1, 2]"}, "3 and 2"},
      {"exp", {"i32[] [1]"}, "not defined for i32"},
      {"select", {kMatrix, kMatrix, kMatrix}, "condition"},
      {"transpose{perm=[0, 0]}", {kMatrix}, "not a permutation"},
      {"reshape{shape=[-2, -3]}", {kMatrix}, "-2 and 0"},
      {"reshape{shape=[5]}", {kMatrix}, "6 and 5"},
      {"broadcast{shape=[3]}", {kMatrix}, "at least 2 axes"},
      {"slice{starts=[0, 2], steps=[1, 1], shape=[1, 2]}", {kMatrix}, "3 and 4"},
      {"slice{starts=[0, 0], steps=[1, 0], shape=[1, 2]}", {kMatrix}, "step of 0"},
      {"pad{before=[0, 0], after=[0, 0]}", {kMatrix, kMatrix}, "scalar"},
      {"concat", {}, "no inputs"},
      {"reduce{axes=[1, 0]}", {kMatrix}, "sort"},
      {"softmax{axis=2}", {kMatrix}, "no axis 2"},
      {"matmul", {kMatrix, kMatrix}, "3 and 2"},
      {"conv", {kImage, kImage}, "'strides' has 0 entries"},
      {"conv{groups=0}", {kImage, kImage}, "'groups' holds 0"},
      {"pool{taps=[5, 5], " + kHalving + "}", {kImage}, "4 and 5"},
  };
  for (const Case& test : cases) {
    EXPECT_THAT([&] { graph_of(test); },
                ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(test.expected)))
        << test.call;
  }
}

}  // namespace
}  // namespace swage
