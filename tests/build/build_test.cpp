#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "base/fields.h"
#include "build/arena.h"
#include "build/disk_cache.h"
#include "build/profile.h"
#include "build/tuner.h"
#include "swage/error.h"

namespace swage {
namespace {

TEST(Arena, ReusesMemoryButNeverOverlapsLiveBuffers) {
  EXPECT_EQ(place_in_arena({{1024, 0, 1}, {512, 1, 2}, {1024, 2, 3}}).bytes, 1536);

  std::mt19937 random(1);
  std::vector<Lifetime> buffers;
  buffers.reserve(400);
  for (int step = 0; step < 400; ++step) {
    buffers.push_back(
        {static_cast<int64_t>(random() % 5000), step, step + static_cast<int>(random() % 70)});
  }
  const ArenaLayout layout = place_in_arena(buffers);
  for (size_t i = 0; i < buffers.size(); ++i) {
    ASSERT_LE(layout.offsets[i] + buffers[i].bytes, layout.bytes);
    for (size_t j = i + 1; j < buffers.size() && buffers[j].first <= buffers[i].last; ++j) {
      ASSERT_TRUE(layout.offsets[i] + buffers[i].bytes <= layout.offsets[j] ||
                  layout.offsets[j] + buffers[j].bytes <= layout.offsets[i]);
    }
  }
}

TEST(Profile, SharesANamedRangeAndRefusesWhatTheModelFixes) {
  const std::vector<Declaration> inputs = {{"mask", DType::i64, {"batch"}},
                                           {"ids", DType::i64, {"batch", 4}}};
  const Types types = input_types(inputs, {.shapes = {{"ids", {{1, 4}, {2, 4}, {8, 4}}}}});
  EXPECT_EQ(to_string(types[0]), "i64[batch]");
  EXPECT_EQ(types[0].shape[0].max(), 8);

  EXPECT_THROW(input_types(inputs, {}), ShapeError);
  EXPECT_THROW(input_types(inputs, {.shapes = {{"ids", Ints{1, 5}}}}), ShapeError);
  EXPECT_THROW(input_types(inputs, {.shapes = {{"ids", {{3, 4}, {2, 4}, {8, 4}}}}}), ShapeError);
  EXPECT_THROW(input_types(inputs, {.shapes = {{"idz", Ints{1, 4}}}}), InputError);
}

class CacheTest : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  const std::filesystem::path folder =
      ::testing::TempDir() + "swage-cache-" + std::to_string(getpid());
};

TEST_F(CacheTest, TreatsADamagedEntryAsMissing) {
  DiskCache cache(folder);
  cache.store("key", "two\nlines");
  EXPECT_EQ(cache.find("key"), "two\nlines");
  EXPECT_EQ(cache.find("other"), std::nullopt);
  std::ofstream(std::filesystem::directory_iterator(folder)->path(), std::ios::app) << "!";
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

// y = fn(x) over 16384 floats.
Layer unary_layer(Fn fn) {
  const Dim i = Dim::coordinate(0, 16384);
  ExprBuilder code;
  return {.buffers = {{DType::f32, 16384}, {DType::f32, 16384}},
          .shape = {16384},
          .body = code.finish(code.apply(fn, {code.load(0, DType::f32, i)})),
          .store_buffer = 1,
          .store_index = i};
}

// The CPU back end, with a wrong candidate that the cost model prefers.
class LyingBackend final : public Backend {
 public:
  std::string target() const override { return cpu_->target(); }
  StoragePolicy storage() const override { return cpu_->storage(); }
  std::string toolchain() const override { return cpu_->toolchain(); }
  std::string compile(const std::string& source) const override { return cpu_->compile(source); }

  std::vector<Candidate> candidates(const Layer& layer) const override {
    std::vector<Candidate> all = cpu_->candidates(layer);
    all[0].estimate_us = 1;
    if (layer.window.empty())
      all.push_back({"wrong", 0.9, false, cpu_->candidates(wrong_)[0].realize});
    return all;
  }

 private:
  std::unique_ptr<Backend> cpu_ = make_cpu_backend();
  Layer wrong_ = unary_layer(Fn::neg);
};

TEST_F(CacheTest, TheTunerRejectsAWrongCandidateAndRemembersItsChoice) {
  const LyingBackend backend;
  ModuleCompiler compiler(backend, folder);
  const auto device = runtime::open_device("cpu");
  lower::Schedule schedule;
  std::vector<lower::ScheduledLayer>& layers = schedule.layers;
  layers.resize(2);
  layers[0].layer = layers[1].layer = unary_layer(Fn::exp);
  int trials = 0;
  const auto count = [&](const Progress& progress) {
    trials += progress.stage == "tuning" ? 1 : 0;
  };
  for (int build = 0; build < 2; ++build) {
    EXPECT_NE(tune(schedule, {backend, compiler, device.get(), folder, count}).choices[1].tactic,
              "wrong");
    EXPECT_EQ(trials, 1);
  }
  EXPECT_EQ(tune(schedule, {backend, compiler, nullptr, folder, {}}).choices[0].tactic, "wrong");
}

}  // namespace
}  // namespace swage
