// Programs of control steps alone, whose results show in the shape of their output.

#include <gmock/gmock.h>

#include <functional>

#include "runtime/make_engine.h"
#include "support/devices.h"
#include "swage/error.h"

namespace swage::testing {
namespace {

using Kind = plan::Control::Kind;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Range kNumbers = {-5, 1, 100};

plan::Step control(const std::string& node, const plan::Control& what) {
  plan::Step step = {node, {node}, "", "", {}, -1, "", {}, what};
  if (what.kind == Kind::read) step.buffers = {0};
  return step;
}

// The output has the shape [gcd(a, b), mark], for the input [a, b].
plan::Program euclid(int64_t mark, std::vector<Range> values = {}) {
  const Dim a = Dim::symbol("a", kNumbers);
  const Dim b = Dim::symbol("b", kNumbers);
  plan::Program program;
  program.symbols = {{"a", kNumbers}, {"b", kNumbers}};
  program.inputs = {{"pair", DType::i64, {2}, false, std::move(values)}};
  program.outputs = {{"y", DType::u8, {a, mark}}};
  program.steps = {
      control("fetch", {.kind = Kind::read, .symbols = {"a", "b"}}),
      control("guard", {.kind = Kind::require, .requirements = {{a, 0, false, "a and 0"}}}),
      control("loop", {.kind = Kind::jump, .values = {b}, .target = 5}),
      control("loop", {.kind = Kind::assign, .symbols = {"a", "b"}, .values = {b, mod(a, b)}}),
      control("loop", {.kind = Kind::jump, .values = {0}, .target = 2})};
  return program;
}

class ControlSteps : public DeviceTest {
 protected:
  // Through its file.
  static Engine load(std::vector<plan::Program> programs) {
    plan::Plan plan;
    plan.target = runtime::open_device(device())->target();
    plan.buffers = {{.space = plan::Space::input, .bytes = 16}};
    plan.programs = std::move(programs);
    return deserialize(runtime::make_engine(plan, nullptr).serialize(), device());
  }

  static std::vector<int64_t> run(Context& context, int64_t a, int64_t b) {
    return context.run({{"pair", Tensor::integers({2}, {a, b})}}).at("y").shape();
  }

  static std::vector<int64_t> enqueue(const Engine& engine, int64_t a, int64_t b,
                                      std::vector<int64_t> room) {
    const DeviceBuffer pair(engine, Tensor::integers({2}, {a, b}));
    const DeviceBuffer y(engine, DType::u8, std::move(room));
    Context context = engine.context();
    context.enqueue({pair.bind("pair"), y.bind("y")});
    return context.output_shape("y");
  }
};

TEST_P(ControlSteps, DecideTheShapeOfAnOutput) {
  const Engine engine = load({euclid(1)});
  EXPECT_TRUE(engine.info().waits);
  EXPECT_TRUE(engine.info().layers.empty());
  EXPECT_THAT(engine.info().outputs[0].max, ElementsAre(100, 1));
  Context context = engine.context();
  EXPECT_THAT(run(context, 84, 60), ElementsAre(12, 1));
  EXPECT_THAT(run(context, 0, -3), ElementsAre(0, 1));
  EXPECT_THAT(enqueue(engine, 35, 49, {100, 1}), ElementsAre(7, 1));
  EXPECT_THAT([&] { enqueue(engine, 35, 49, {7, 1}); },
              ThrowsMessage<ShapeError>(HasSubstr("may be as large as [100, 1]")));
}

TEST_P(ControlSteps, ThatFailNameTheirNodeAndLeaveTheContextUsable) {
  Context context = load({euclid(1)}).context();
  run(context, 4, 2);
  EXPECT_THAT([&] { run(context, 101, 2); },
              ThrowsMessage<ShapeError>(AllOf(HasSubstr("node 'fetch'"), HasSubstr("is 101"))));
  EXPECT_THAT([&] { run(context, -1, 2); },
              ThrowsMessage<ShapeError>(AllOf(HasSubstr("node 'guard'"), HasSubstr("a=-1"))));
  EXPECT_THROW(context.output_shape("y"), InputError);
  EXPECT_THAT(run(context, 9, 6), ElementsAre(3, 1));
}

TEST_P(ControlSteps, RunInTheTightestProfileThatHoldsTheValues) {
  const Range wide = {0, 8, 50};
  const Engine engine = load({euclid(1, {wide, wide}), euclid(2, {{4, 4, 8}, {-2, 4, 8}})});
  EXPECT_THAT(engine.info().inputs[0].min_values, ElementsAre(0, -2));
  EXPECT_THAT(engine.info().profiles[1].inputs[0].max_values, ElementsAre(8, 8));
  Context context = engine.context();
  EXPECT_THAT(run(context, 8, 4), ElementsAre(4, 2));
  EXPECT_THAT(run(context, 12, 4), ElementsAre(4, 1));
  EXPECT_THAT(enqueue(engine, 8, 4, {100, 2}), ElementsAre(4, 2));
  EXPECT_THAT(enqueue(engine, 12, 4, {100, 2}), ElementsAre(4, 1));
  EXPECT_THAT([&] { run(context, 4, 51); },
              ThrowsMessage<ShapeError>(AllOf(HasSubstr("'pair'"), HasSubstr("element 1"))));
}

TEST_P(ControlSteps, ThatAreMalformedDoNotLoad) {
  const std::vector<std::function<void(plan::Program&)>> faults = {
      [](auto& program) { program.steps[0].buffers.clear(); },
      [](auto& program) { program.steps[0].control->symbols.emplace_back("a"); },
      [](auto& program) { program.steps[0].control->symbols[0] = "undeclared"; },
      [](auto& program) { program.steps[2].control->target = 6; },
      [](auto& program) { program.steps[2].control->values = {Dim::symbol("unset")}; },
      [](auto& program) { program.steps[3].control->values.pop_back(); },
      [](auto& program) { program.inputs[0].values.resize(3); }};
  for (const auto& fault : faults) {
    plan::Program program = euclid(1);
    fault(program);
    EXPECT_THAT([&] { load({program}); }, ThrowsMessage<InputError>(HasSubstr("damaged")));
  }
}

SWAGE_ON_EACH_DEVICE(ControlSteps);

}  // namespace
}  // namespace swage::testing
