#include "base/dim.h"

#include <gtest/gtest.h>

#include <random>

#include "base/fields.h"
#include "swage/error.h"

namespace swage {
namespace {

const Dim kN = Dim::symbol("n", {1, 8, 32});
const Dim kH = Dim::symbol("h", {4, 16, 64});

TEST(Dim, KeepsOneFormForEqualPolynomials) {
  EXPECT_EQ((kN + 1) * (kH - 2), kH * kN + kH - 2 * kN - 2);
  EXPECT_EQ(kN - kN, 0);
  EXPECT_EQ(floor_div(kH - 1, 2) + 1, floor_div(kH + 1, 2));
  EXPECT_EQ(floor_div(floor_div(kH, 2), 2), floor_div(kH, 4));
  EXPECT_EQ(floor_div((kN + 1) * (kH + 3) * 6, (kH + 3) * 2), 3 * kN + 3);
}

TEST(Dim, SimplifiesByRanges) {
  EXPECT_EQ(min(kN, 32), kN);
  EXPECT_EQ(max(kN - min(kN, 3), 0), kN - min(kN, 3));
  EXPECT_EQ(floor_div(kN, 33), 0);
  EXPECT_EQ(Dim::symbol("fixed", {3, 3, 3}), 3);
  EXPECT_NE(min(kN, 31), kN);
}

TEST(Dim, RejoinsAnAddressThatWasSplitIntoCoordinates) {
  const Dim pixel = Dim::coordinate(0, kN * kH * 7);
  const Dim line = floor_div(pixel, 7);
  EXPECT_EQ((floor_div(line, kH) * kH * 7 + mod(line, kH) * 7 + mod(pixel, 7)) * 64, pixel * 64);

  const Dim row = Dim::coordinate(0, kN);
  const Dim column = Dim::coordinate(1, kH);
  EXPECT_EQ(floor_div(row * kH + column, kH), row);
  EXPECT_EQ(mod(row * 8 + 5, 16), mod(row, 2) * 8 + 5);
}

TEST(Dim, TextAssumesNothingOfANameWithoutARange) {
  EXPECT_EQ(from_text<Dim>("max(n, 0) + min(n, 0)*10").evaluate({{"n", -3}}), -30);
}

TEST(Dim, RefusesBadText) {
  EXPECT_THROW(from_text<Dim>("n +"), InputError);
  EXPECT_THROW(from_text<Dim>(std::string(1000, '(')), InputError);
}

// An expression beside its plain value at one point.
struct Sample {
  Dim dim;
  int64_t value;
};

Sample random_expression(std::mt19937& random, const std::vector<Sample>& leaves, int depth) {
  if (depth == 0 || random() % 8 == 0) {
    const int64_t constant = static_cast<int64_t>(random() % 21) - 4;
    return random() % 3 == 0 ? Sample{constant, constant} : leaves[random() % leaves.size()];
  }
  const auto [a, x] = random_expression(random, leaves, depth - 1);
  const auto [b, y] = random_expression(random, leaves, static_cast<int>(random() % depth));
  switch (random() % 8) {
    case 0: return {a - b, x - y};
    case 1: return {a * b, x * y};
    case 2: return y == 0 ? Sample{a, x} : Sample{floor_div(a, b), floor_quotient(x, y)};
    case 3: return y == 0 ? Sample{a, x} : Sample{mod(a, b), floor_remainder(x, y)};
    case 4: return {min(a, b), std::min(x, y)};
    case 5: return {max(a, b), std::max(x, y)};
    default: return {a + b, x + y};
  }
}

TEST(Dim, SimplificationBoundsAndTextKeepEveryValue) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 30000; ++trial) {
    const auto pick = [&](int64_t least, int64_t most) {
      return least + static_cast<int64_t>(random() % (most - least + 1));
    };
    const Sizes sizes = {{"n", pick(1, 32)}, {"h", pick(4, 64)}};
    const std::vector<int64_t> at = {pick(0, sizes.at("h") - 1), pick(0, 7)};
    const auto [dim, value] = random_expression(random,
                                                {{kN, sizes.at("n")},
                                                 {kH, sizes.at("h")},
                                                 {Dim::coordinate(0, kH), at[0]},
                                                 {Dim::coordinate(1, 8), at[1]}},
                                                4);
    ASSERT_EQ(dim.evaluate(sizes, at), value) << dim.str();
    ASSERT_TRUE(dim.min() <= value && value <= dim.max()) << dim.str();
    ASSERT_TRUE(value >= 0 || !is_never_negative(dim)) << dim.str();
    ASSERT_EQ(from_text<Dim>(dim.str()).evaluate(sizes, at), value) << dim.str();
  }
}

}  // namespace
}  // namespace swage
