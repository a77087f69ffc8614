#include "swage/tensor.h"

#include <gtest/gtest.h>

#include "base/element.h"

namespace swage {
namespace {

TEST(Half, EveryValueSurvivesWideningAndMidpointsRoundToEven) {
  for (uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const float value = Half{bits}.widen();
    ASSERT_EQ(Half::from(value).bits, bits);
    ASSERT_EQ(Half::from(-value).bits, bits | 0x8000);
    const float next = bits == 0x7BFF ? 65536.0F : Half{static_cast<uint16_t>(bits + 1)}.widen();
    ASSERT_EQ(Half::from((value + next) / 2).bits, bits + bits % 2);
  }
  EXPECT_EQ(Half{0x3C00}.widen(), 1.0F);
  EXPECT_EQ(Half{1}.widen(), 0x1p-24F);
  EXPECT_EQ(Half::from(1e9F).widen(), INFINITY);
  EXPECT_TRUE(std::isnan(Half::from(NAN).widen()));
}

TEST(Tensor, CastsTruncateAndSaturate) {
  const Tensor cast = Tensor::floats({4}, {-2.9F, 3e10F, -3e10F, NAN}).cast(DType::i32);
  const auto values = cast.values<int32_t>();
  EXPECT_EQ(std::vector(values.begin(), values.end()), (std::vector{-2, INT32_MAX, INT32_MIN, 0}));
  EXPECT_EQ(Tensor::integers({}, {(int64_t{1} << 53) + 1}).cast(DType::u64).integer(0),
            (int64_t{1} << 53) + 1);
}

TEST(Tensor, RefusesImpossibleShapesAndTypes) {
  EXPECT_THROW(Tensor(DType::f32, {2, -1}), ShapeError);
  EXPECT_THROW(Tensor(DType::f32, {1 << 30, 0, 1 << 30}), ShapeError);
  EXPECT_THROW(Tensor::floats({3}, {1, 2}), ShapeError);
  EXPECT_THROW(Tensor(DType::f16, {2}).values<float>(), InputError);
}

}  // namespace
}  // namespace swage
