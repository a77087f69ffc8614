#include <gtest/gtest.h>

#include "passes/rewrites.h"

namespace swage {
namespace {

// A constant of `rows` by `columns` whose element (i, j) is first + 100 i + j.
std::string matrix(const std::string& name, int rows, int columns, int first) {
  std::string values;
  for (int i = 0; i < rows * columns; ++i)
    values += (i > 0 ? ", " : "") + std::to_string(first + i / columns * 100 + i % columns);
  return name + " = constant f32[1, " + std::to_string(rows) + ", " + std::to_string(columns) +
         "] [" + values + "] ";
}

const std::string kHalves = R"(
    %p = slice{starts=[0, 0, 0], steps=[1, 1, 1], shape=[1, 2, 8]}(%j)
    %q = slice{starts=[0, 0, 8], steps=[1, 1, 1], shape=[1, 2, 8]}(%j) )";
const std::string kSiblings =
    matrix("%u", 2, 8, 0) + matrix("%v", 2, 8, 8) + "%a = matmul(%x, %u) %b = matmul(%x, %v) ";

TEST(Products, SiblingsBecomeOne) {
  expect_rewrite(kSiblings + "%y = sub(%a, %b)",
                 matrix("%w", 2, 16, 0) + "%j = matmul(%x, %w)" + kHalves + "%y = sub(%p, %q)");
}

TEST(Products, SiblingsTakeTheirBiasesAndActivationsAlong) {
  expect_rewrite(
      kSiblings + matrix("%c", 1, 8, 1) + matrix("%d", 1, 8, 9) +
          "%e = add(%a, %c) %f = add(%b, %d) %g = tanh(%e) %h = tanh(%f) %y = sub(%g, %h)",
      matrix("%w", 2, 16, 0) + matrix("%c", 1, 16, 1) +
          "%m = matmul(%x, %w) %e = add(%m, %c) %j = tanh(%e)" + kHalves + "%y = sub(%p, %q)");
}

TEST(Products, SiblingsWithOtherActivationsOrOddWidthsStayApart) {
  expect_unchanged(kSiblings + "%g = tanh(%a) %y = sub(%g, %b)");
  expect_unchanged(matrix("%u", 2, 7, 0) + matrix("%v", 2, 7, 8) +
                   "%a = matmul(%x, %u) %b = matmul(%x, %v) %y = sub(%a, %b)");
}

TEST(Products, AMildScaleMovesBehindAProductOfActivations) {
  const std::string product =
      "%m = mul(%x, %s) %t = transpose{perm=[0, 2, 1]}(%m) %y = matmul(%x, %t)";
  expect_rewrite("%s = constant f32[] [0.125] " + product,
                 R"(%s = constant f32[] [0.125] %t = transpose{perm=[0, 2, 1]}(%x)
                    %p = matmul(%x, %t) %y = mul(%p, %s))");
  expect_unchanged("%s = constant f32[] [0.001] " + product);
}

}  // namespace
}  // namespace swage
