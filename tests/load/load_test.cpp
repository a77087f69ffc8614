// Many threads on one engine, with shapes that change at random.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <future>
#include <random>

#include "cuda/driver/driver.h"
#include "runtime/engine_state.h"
#include "support/devices.h"
#include "support/tensors.h"
#include "swage/build.h"

namespace swage::testing {
namespace {

constexpr int kThreads = 8;
constexpr int kRounds = 5;

// Together more shapes than a context caches, so that graphs are evicted and made all the time.
constexpr int64_t kBatches = 4;
constexpr int64_t kWidths = 20;

constexpr int64_t kChannels = 16;
constexpr int64_t kHeight = 4;
constexpr double kMebibyte = 1 << 20;

Engine classifier(const std::string& device) {
  Network net;
  const auto weights = [&](const std::vector<int64_t>& shape, uint64_t seed) {
    return net.constant(random_tensor(DType::f32, shape, seed, 0.1));
  };
  const auto conv = [&](LayerRef x, uint64_t seed) {
    return net.conv(x, weights({kChannels, kChannels, 3, 3}, seed), {.pads = {1, 1}});
  };
  const LayerRef x = net.input("x", DType::f32, {"batch", kChannels, kHeight, "width"});
  const LayerRef features = net.add(conv(net.relu(conv(x, 1)), 2), x);
  const LayerRef pooled = net.flatten(net.global_average_pool(features));
  net.output("features", features);
  net.output("scores", net.softmax(net.linear(pooled, weights({10, kChannels}, 3))));
  const Profile profile = {
      .dims = {{"batch", {1, kBatches, kBatches}}, {"width", {1, kWidths, kWidths}}}};
  return build(net, {.precision = device == "cpu" ? Precision::fp32 : Precision::fp16,
                     .device = device,
                     .profiles = {profile}});
}

struct Case {
  TensorMap inputs, outputs;
};

std::vector<Case> run_each_shape(const Engine& engine) {
  Context context = engine.context({.graphs = false, .threads = 1});
  std::vector<Case> cases;
  for (int64_t batch = 1; batch <= kBatches; ++batch) {
    for (int64_t width = 1; width <= kWidths; ++width) {
      const TensorMap inputs = {
          {"x", random_tensor(DType::f32, {batch, kChannels, kHeight, width}, cases.size())}};
      cases.push_back({inputs, context.run(inputs)});
    }
  }
  return cases;
}

bool are_identical(const TensorMap& got, const TensorMap& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& entry) {
    const Tensor& tensor = got.at(entry.first);
    return tensor.shape() == entry.second.shape() &&
           std::memcmp(tensor.data(), entry.second.data(), tensor.byte_size()) == 0;
  });
}

// Returns how many of the results differ.
int run_at_random(Context& context, const std::vector<Case>& cases, int runs, int seed) {
  std::mt19937 random(seed);
  int differences = 0;
  for (int run = 0; run < runs; ++run) {
    const Case& chosen = cases[random() % cases.size()];
    if (!are_identical(context.run(chosen.inputs), chosen.outputs)) ++differences;
  }
  return differences;
}

// In MiB. The heap is what malloc has lent; the device's figure counts other processes too.
struct MemoryUse {
  double heap = 0, resident = 0, device = 0;
};

MemoryUse memory_use(const Engine& engine) {
  const struct mallinfo2 heap = mallinfo2();
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  size_t available = 0;
  size_t total = 0;
  if (runtime::Device& device = engine.state().device(); !device.is_host()) {
    device.call_as_current(
        [&] { cuda::check(cuda::driver().MemGetInfo(&available, &total), "querying memory"); });
  }
  return {static_cast<double>(heap.uordblks + heap.hblkhd) / kMebibyte,
          pages * getpagesize() / kMebibyte, static_cast<double>(total - available) / kMebibyte};
}

using LoadTest = DeviceTest;

TEST_P(LoadTest, GivesIdenticalResultsInFlatMemory) {
  const int inferences = device() == "cpu" ? 8'000 : 100'000;
  const Engine engine = classifier(device());
  const std::vector<Case> cases = run_each_shape(engine);
  std::vector<Context> contexts;
  while (contexts.size() < kThreads) contexts.push_back(engine.context({.threads = 1}));

  const auto start = std::chrono::steady_clock::now();
  std::vector<MemoryUse> uses;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<std::future<int>> threads;
    threads.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i) {
      threads.push_back(std::async(std::launch::async, run_at_random, std::ref(contexts[i]),
                                   std::cref(cases), inferences / kRounds / kThreads,
                                   round * kThreads + i));
    }
    for (std::future<int>& differences : threads) EXPECT_EQ(differences.get(), 0);
    const MemoryUse& use = uses.emplace_back(memory_use(engine));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print(
        "{:7} inferences in {:5.1f} s: heap {:.1f} MiB, resident {:.1f} MiB, device {:.1f} MiB\n",
        inferences / kRounds * (round + 1), elapsed.count(), use.heap, use.resident, use.device);
  }

  // The first round fills the caches. Later they only change in which shapes they hold.
  EXPECT_LE(uses.back().heap - uses.front().heap, 4);
  // A sanitizer has a heap of its own, which holds on to freed memory.
  if (uses.front().heap > 1) {
    EXPECT_LE(uses.back().resident - uses.front().resident, 16);
  }
  EXPECT_LE(uses.back().device - uses.front().device, 16);
}

SWAGE_ON_EACH_DEVICE(LoadTest);

}  // namespace
}  // namespace swage::testing
