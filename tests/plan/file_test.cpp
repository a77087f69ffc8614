#include "plan/file.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/hash.h"
#include "plan/header.h"
#include "swage/engine.h"
#include "swage/error.h"

namespace swage::plan {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Bytes = std::vector<std::byte>;

Plan sample_plan() {
  const Range range = {1, 4, 8};
  const Dim batch = Dim::symbol("batch size", range);
  Plan plan;
  plan.target = "sm_90";
  plan.weights = {Tensor::floats({3}, {1, 2, 3}), Tensor(DType::f16, {0, 2}),
                  Tensor::integers({}, {-7})};
  plan.modules = {std::string("co\0de", 5)};
  plan.buffers = {{.space = Space::input, .bytes = 96},
                  {.space = Space::output, .bytes = 10},
                  {.space = Space::weight, .bytes = 12},
                  {.space = Space::packed, .offset = 256, .bytes = 12},
                  {.space = Space::arena, .offset = 512, .bytes = 96},
                  {.space = Space::status, .node = "lookup"},
                  {.space = Space::weight, .index = 2, .bytes = 8}};
  plan.packed_bytes = 512;
  plan.load_steps = {{"pack", {}, "copy", "fp32", {2, 3}, -1, "packing"}};
  plan.programs = {{.graph = "the graph",
                    .symbols = {{"batch size", range}},
                    .inputs = {{"x", DType::f32, {batch, 3}, true}},
                    .outputs = {{"y", DType::f16, {floor_div(batch, 2) + 1}}},
                    .requirements = {{mod(batch, 2), 0, true, "the remainders", "split"}},
                    .steps = {{"layer", {"a", "b"}, "simt", "fp16", {0, 1, 3, 4, 5, 6}, 0, "{}"}},
                    .arena_bytes = 1024}};
  return plan;
}

std::string refusal(std::span<const std::byte> bytes) {
  try {
    deserialize(bytes);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

class PlanFile : public ::testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  const std::filesystem::path folder =
      ::testing::TempDir() + "swage-plan-" + std::to_string(getpid());
  const std::filesystem::path path = folder / "model.swage";
};

TEST(PlanBytes, KeepEveryField) {
  const Plan original = sample_plan();
  const Plan plan = deserialize(serialize(original));
  EXPECT_EQ(serialize(plan), serialize(original));

  EXPECT_EQ(plan.target, "sm_90");
  EXPECT_THAT(plan.weights[0].values<float>(), ElementsAre(1, 2, 3));
  EXPECT_EQ(describe(plan.weights[1]), "f16[0, 2]");
  EXPECT_EQ(plan.weights[2].integer(0), -7);
  EXPECT_EQ(plan.modules, original.modules);
  EXPECT_EQ(plan.buffers[4].offset, 512);
  EXPECT_EQ(plan.buffers[5].node, "lookup");
  EXPECT_EQ(plan.load_steps[0].module, -1);
  EXPECT_EQ(plan.load_steps[0].payload, "packing");

  const Program& program = plan.programs[0];
  EXPECT_EQ(program.graph, "the graph");
  EXPECT_EQ(program.symbols, original.programs[0].symbols);
  EXPECT_EQ(program.inputs[0].shape[0].max(), 8);
  EXPECT_TRUE(program.inputs[0].channels_last);
  EXPECT_EQ(program.outputs[0].shape, original.programs[0].outputs[0].shape);
  EXPECT_EQ(program.requirements[0].node, "split");
  EXPECT_EQ(program.steps[0].buffers, original.programs[0].steps[0].buffers);
}

TEST(PlanBytes, AreRefusedAtEveryShorterLength) {
  const Bytes bytes = serialize(sample_plan());
  EXPECT_THAT(refusal({}), HasSubstr("empty"));
  for (size_t length = 1; length < bytes.size(); ++length) {
    ASSERT_THAT(refusal(std::span(bytes).first(length)),
                HasSubstr(length < kMagic.size() ? "not a Swage plan" : "truncated"));
  }
}

TEST(PlanBytes, NeverYieldAnotherPlanWhenOneChanges) {
  const Bytes sound = serialize(sample_plan());
  for (size_t i = 0; i < sound.size(); ++i) {
    Bytes bytes = sound;
    bytes[i] ^= std::byte{0x41};
    if (refusal(bytes) != "accepted") continue;
    ASSERT_EQ(serialize(deserialize(bytes)), sound) << "byte " << i << " is not padding";
  }
}

TEST(PlanBytes, AreVerifiedEvenIfTheChecksumAgrees) {
  const Bytes sound = serialize(sample_plan());
  Header header;
  std::memcpy(&header, sound.data(), sizeof(header));
  size_t refused = 0;
  for (size_t i = 0; i < header.table_bytes; ++i) {
    Bytes bytes = sound;
    bytes[sizeof(header) + i] ^= std::byte{0xC0};
    header.table_checksum = checksum(std::span(bytes).subspan(sizeof(header), header.table_bytes));
    std::memcpy(bytes.data(), &header, sizeof(header));
    if (refusal(bytes) != "accepted") ++refused;
  }
  EXPECT_GT(refused, header.table_bytes / 2);
}

TEST(PlanBytes, OfANewerVersionAskForAnUpdate) {
  Bytes bytes = serialize(sample_plan());
  bytes[offsetof(Header, version)] = std::byte{99};
  EXPECT_THAT(refusal(bytes), HasSubstr("format version 99"));
}

TEST(PlanBytes, WithNumbersThatReferToNothingAreRefused) {
  const std::vector<std::pair<const char*, void (*)(Plan&)>> faults = {
      {"no program", [](Plan& p) { p.programs.clear(); }},
      {"missing input", [](Plan& p) { p.buffers[0].index = 1; }},
      {"missing output", [](Plan& p) { p.buffers[1].index = -1; }},
      {"missing weight", [](Plan& p) { p.buffers[2].index = 3; }},
      {"larger than its weight", [](Plan& p) { p.buffers[2].bytes = 13; }},
      {"leaves the packed", [](Plan& p) { p.buffers[3].bytes = 257; }},
      {"leaves the arena", [](Plan& p) { p.programs[0].arena_bytes = 600; }},
      {"leaves the arena", [](Plan& p) { p.load_steps[0].buffers[0] = 4; }},
      {"impossible size or offset", [](Plan& p) { p.buffers[4].offset = -256; }},
      {"status word", [](Plan& p) { p.buffers[5].index = 1 << 30; }},
      {"missing buffer", [](Plan& p) { p.programs[0].steps[0].buffers[0] = 7; }},
      {"missing module", [](Plan& p) { p.programs[0].steps[0].module = 1; }},
      {"impossible range", [](Plan& p) { p.programs[0].symbols["batch size"].opt = 9; }},
      {"neither a number", [](Plan& p) { p.programs[0].inputs[0].shape[0] *= 2; }},
      {"no input has", [](Plan& p) { p.programs[0].outputs[0].shape[0] = Dim::symbol("n"); }},
      {"different inputs", [](Plan& p) { p.programs.emplace_back(); }},
  };
  for (const auto& [message, damage] : faults) {
    Plan plan = sample_plan();
    damage(plan);
    EXPECT_THAT(refusal(serialize(plan)), HasSubstr(message));
  }
}

TEST_F(PlanFile, LendsAlignedWeightsThatOutliveTheFile) {
  save(sample_plan(), path);
  const Tensor weight = load(path).weights[0];
  Plan other = sample_plan();
  other.weights[0] = Tensor::floats({3}, {4, 5, 6});
  save(other, path);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(weight.data()) % kAlignment, 0);
  EXPECT_THAT(weight.values<float>(), ElementsAre(1, 2, 3));
  EXPECT_THAT(load(path).weights[0].values<float>(), ElementsAre(4, 5, 6));
}

TEST_F(PlanFile, SurvivesAFailedSave) {
  save(sample_plan(), path);
  Plan larger = sample_plan();
  larger.weights.emplace_back(DType::u8, std::vector<int64_t>{1 << 20});

  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full_disk = {1 << 16, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full_disk);
  EXPECT_THROW(save(larger, path), InputError);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_EQ(serialize(load(path)), serialize(sample_plan()));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
}

TEST_F(PlanFile, IsInspectedWithoutItsDevice) {
  save(sample_plan(), path);
  EXPECT_TRUE(is_plan(path));
  const EngineInfo info = inspect_plan(path);
  EXPECT_EQ(info.target, "sm_90");
  EXPECT_THAT(info.inputs[0].shape, ElementsAre(-1, 3));
  EXPECT_THAT(info.inputs[0].opt, ElementsAre(4, 3));
  EXPECT_THAT(info.outputs[0].max, ElementsAre(5));
  EXPECT_THAT(info.layers[0].sources, ElementsAre("a", "b"));
  EXPECT_EQ(info.arena_bytes, 1024);
  EXPECT_EQ(info.weight_bytes, 512 + 8);
}

TEST_F(PlanFile, OfAnotherKindIsRefusedByName) {
  replace_file(path, "some notes on a model");
  EXPECT_FALSE(is_plan(path));
  EXPECT_THAT([&] { inspect_plan(path); },
              ::testing::ThrowsMessage<InputError>(
                  AllOf(HasSubstr("model.swage"), HasSubstr("not a Swage plan"))));
}

}  // namespace
}  // namespace swage::plan
