#include <gmock/gmock.h>

#include <limits>

#include "swage/error.h"
#include "swage/measure.h"

namespace swage {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Tensor row(const std::vector<float>& values) {
  return Tensor::floats({std::ssize(values)}, values);
}

TEST(Compare, MeasuresAgainstWhatWasExpected) {
  const Difference difference = compare(row({3.5, 4}), row({3, 4}), 0.1, 0.1);
  EXPECT_DOUBLE_EQ(difference.relative_l2, 0.1);
  EXPECT_EQ(difference.max_absolute, 0.5);
  EXPECT_EQ(difference.beyond_tolerance, 1);
  EXPECT_EQ(compare(row({3.5, 4}), row({3, 4}), 0.3, 0.1).beyond_tolerance, 0);
  EXPECT_EQ(compare(row({}), row({})).relative_l2, 0);
  EXPECT_THROW(compare(row({1}), row({1, 1})), ShapeError);
}

TEST(Compare, MatchesNanAndInfinityOnlyWithThemselves) {
  EXPECT_EQ(compare(row({kNan, kInfinity, 3}), row({kNan, kInfinity, 2})).relative_l2, 0.5);
  for (const auto& [got, expected] :
       {std::pair{kNan, 1.F}, {1.F, kNan}, {1.F, kInfinity}, {-kInfinity, kInfinity}}) {
    const Difference difference = compare(row({got, 1}), row({expected, 1}), 1, 1);
    EXPECT_EQ(difference.relative_l2, kInfinity);
    EXPECT_EQ(difference.beyond_tolerance, 1);
  }
}

TEST(Compare, HoldsIntegersToEveryBit) {
  constexpr int64_t kLarge = int64_t{1} << 60;
  const Difference difference =
      compare(Tensor::integers({2}, {kLarge + 1, 5}), Tensor::integers({2}, {kLarge, 5}), 9, 9);
  EXPECT_EQ(difference.beyond_tolerance, 1);
}

TEST(RandomInputs, FollowTheSeedAndTheUsualShapes) {
  EngineInfo engine;
  engine.inputs = {{"x", DType::f16, {-1, 50}, {1, 50}, {4, 50}, {8, 50}},
                   {"ids", DType::i64, {40}, {40}, {40}, {40}}};
  const TensorMap inputs = random_inputs(engine, 1);
  EXPECT_EQ(describe(inputs.at("x")), "f16[4, 50]");
  EXPECT_EQ(compare(random_inputs(engine, 1).at("x"), inputs.at("x")).max_absolute, 0);
  EXPECT_GT(compare(random_inputs(engine, 2).at("x"), inputs.at("x")).relative_l2, 1);
  const auto ids = inputs.at("ids").values<int64_t>();
  EXPECT_THAT(std::vector(ids.begin(), ids.end()), ::testing::Each(::testing::AnyOf(0, 1)));
}

}  // namespace
}  // namespace swage
