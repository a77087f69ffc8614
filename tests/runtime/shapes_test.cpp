#include "runtime/shapes.h"

#include <gmock/gmock.h>

#include "swage/error.h"

namespace swage::runtime {
namespace {

using ::testing::ElementsAre;

// f32[rows] -> f16[rows // 2, 2], once for each range.
plan::Plan pairing(const std::vector<Range>& ranges) {
  plan::Plan plan;
  for (const Range& range : ranges) {
    const Dim rows = Dim::symbol("rows", range);
    plan::Program& program = plan.programs.emplace_back();
    program.symbols = {{"rows", range}};
    program.inputs = {{"x", DType::f32, {rows}}};
    program.outputs = {{"y", DType::f16, {floor_div(rows, 2), 2}}};
    program.requirements = {{floor_div(rows, 2) * 2, rows, true, "the element counts", "pairs"}};
  }
  return plan;
}

RunShapes resolve(const plan::Plan& plan, int64_t rows) {
  const Extents shape = {rows};
  return resolve_shapes(plan, std::vector{&shape});
}

TEST(Shapes, TakeTheTightestProgramThatFits) {
  const plan::Plan plan = pairing({{1, 8, 100}, {4, 4, 4}, {2, 4, 8}});
  EXPECT_EQ(resolve(plan, 4).program, 1);
  EXPECT_EQ(resolve(plan, 8).program, 2);
  EXPECT_EQ(resolve(plan, 10).program, 0);
  EXPECT_THAT(resolve(plan, 10).shapes, ElementsAre(Extents{10}, Extents{5, 2}));
  EXPECT_THAT(resolve(plan, 10).bytes, ElementsAre(40, 20));
  EXPECT_THAT(largest_bytes(plan), ElementsAre(400, 200));
}

TEST(Shapes, ThatBreakARequirementNameItsNode) {
  EXPECT_THAT([] { resolve(pairing({{1, 8, 100}}), 7); },
              ::testing::ThrowsMessage<ShapeError>(::testing::HasSubstr(
                  "node 'pairs'\n  cause: with rows=7, the element counts are 6 and 7")));
}

}  // namespace
}  // namespace swage::runtime
