// What programs with control steps ask of the GPU.

#include <gmock/gmock.h>

#include <array>

#include "base/fields.h"
#include "cuda/driver/launch_record.h"
#include "driver/fake_driver.h"
#include "runtime/make_engine.h"
#include "swage/error.h"

namespace swage::testing {
namespace {

using plan::Space;
using Kind = plan::Control::Kind;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const std::map<std::string, Range> kSymbols = {
    {"rows", {1, 8, 500}}, {"trip", {0, 0, 500}}, {"found", {-9, 1, 9}}};

Dim symbol(const std::string& name) { return Dim::symbol(name, kSymbols.at(name)); }

// Its one pointer is a status word.
plan::Step launch(const std::string& name, const Dim& size) {
  const cuda::LaunchRecord record = {.function = name + "011", .sizes = {size}};
  plan::Step step = {name, {}, "fake", "fp32", {1}, 0, to_text(record)};
  size.for_each_leaf([&](const Atom& leaf) { step.symbols.push_back(leaf.name); });
  return step;
}

plan::Step control(const plan::Control& what, std::vector<int> buffers = {}) {
  return {"control", {}, "", "", std::move(buffers), -1, "", {}, what};
}

plan::Step read_found() { return control({.kind = Kind::read, .symbols = {"found"}}, {0}); }

std::vector<plan::Step> for_each_row(const plan::Step& body) {
  return {control({.kind = Kind::assign, .symbols = {"trip"}, .values = {0}}),
          control({.kind = Kind::jump, .values = {symbol("rows") - symbol("trip")}, .target = 5}),
          body,
          control({.kind = Kind::assign, .symbols = {"trip"}, .values = {symbol("trip") + 1}}),
          control({.kind = Kind::jump, .values = {0}, .target = 1})};
}

class ControlLaunches : public ::testing::Test {
 protected:
  static Context load(std::vector<plan::Step> steps) {
    plan::Plan plan;
    plan.target = "sm_90";
    plan.modules = {"code"};
    plan.buffers = {{.space = Space::input, .bytes = 8}, {.space = Space::status, .node = "pick"}};
    plan::Program& program = plan.programs.emplace_back();
    program.symbols = kSymbols;
    program.inputs = {{"x", DType::i64, {symbol("rows")}}};
    program.steps = std::move(steps);
    return deserialize(runtime::make_engine(plan, nullptr).serialize(), "cuda").context();
  }

  const std::vector<FakeLaunch>& enqueue(Context& context, int64_t rows, Stream stream = nullptr) {
    gpu.launches.clear();
    gpu.waits = gpu.graphs_made = 0;
    context.enqueue({{"x", x.data(), {rows}}}, stream);
    return gpu.launches;
  }

  FakeGpu& gpu = fake_gpu();
  alignas(16) std::array<int64_t, 500> x = {};
};

TEST_F(ControlLaunches, ThatUseACounterAreNeverCaptured) {
  Context context = load(for_each_row(launch("body", symbol("trip"))));
  for (int run = 0; run < 3; ++run) {
    ASSERT_EQ(enqueue(context, 200).size(), 200);
    EXPECT_THAT(gpu.launches[123].sizes, ElementsAre(123));
    EXPECT_EQ(gpu.graphs_made, 0);
    EXPECT_EQ(gpu.waits, 0);
  }
  EXPECT_EQ(enqueue(context, 3, capturing_stream()).size(), 3);
}

TEST_F(ControlLaunches, ThatIgnoreTheCounterShareOneGraph) {
  Context context = load(for_each_row(launch("body", 7)));
  EXPECT_TRUE(enqueue(context, 200).back().replayed);
  EXPECT_EQ(gpu.graphs_made, 1);
  EXPECT_TRUE(enqueue(context, 9).front().replayed);
  EXPECT_EQ(gpu.graphs_made, 0);
}

TEST_F(ControlLaunches, GetTheSizesThatWereRead) {
  Context context = load(
      {launch("count", symbol("rows")), read_found(), launch("fill", max(symbol("found"), 0))});
  for (const int64_t found : {4, -3}) {
    x[0] = found;
    EXPECT_THAT(enqueue(context, 8)[1].sizes, ElementsAre(std::max<int64_t>(found, 0)));
    EXPECT_EQ(gpu.waits, 1);
  }
  EXPECT_TRUE(gpu.launches[0].replayed);
  EXPECT_FALSE(gpu.launches[1].replayed);
}

TEST_F(ControlLaunches, ReportABadIndexBeforeTheSizeThatCameOfIt) {
  Context context = load({launch("count", 1), read_found()});
  *static_cast<uint32_t*>(enqueue(context, 8)[0].pointers[0]) = 1;
  x[0] = 99;
  EXPECT_THAT([&] { enqueue(context, 8); }, ThrowsMessage<InputError>(HasSubstr("node 'pick'")));
  EXPECT_THAT([&] { enqueue(context, 8); }, ThrowsMessage<ShapeError>(HasSubstr("is 99")));
}

TEST_F(ControlLaunches, ThatWaitRefuseTheCallersCapture) {
  Context context = load({launch("count", 1), read_found()});
  EXPECT_THAT([&] { enqueue(context, 8, capturing_stream()); },
              ThrowsMessage<InputError>(HasSubstr("being captured")));
  EXPECT_TRUE(gpu.launches.empty());
}

}  // namespace
}  // namespace swage::testing
