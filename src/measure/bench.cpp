#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <numeric>

#include "runtime/arguments.h"
#include "runtime/engine_state.h"
#include "runtime/staging.h"
#include "swage/error.h"
#include "swage/measure.h"

namespace swage {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Statistics summarize(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t count = values.size();
  return {.min = values.front(),
          .median = (values[(count - 1) / 2] + values[count / 2]) / 2,
          .mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(count),
          .p99 = values[(count * 99 + 99) / 100 - 1]};
}

// What is measured: an engine on one set of inputs.
struct Workload {
  Workload(const Engine& measured, const TensorMap& given)
      : engine(measured),
        inputs(runtime::match_inputs(engine.info(), given)),
        shapes(runtime::resolve_shapes(engine.state().plan(), runtime::shapes_of(inputs), inputs)),
        device(engine.state().device()) {}

  const Engine& engine;
  std::vector<const Tensor*> inputs;
  runtime::RunShapes shapes;
  runtime::Device& device;
};

// The inputs on the device, in the engine's layout, and room for the outputs.
struct Buffers {
  Buffers(const Workload& work, Stream stream)
      : staging(work.device, work.engine.info(), work.shapes.bytes) {
    staging.write_inputs(work.inputs);
    staging.upload(work.shapes, stream);
    bindings = staging.bindings(work.shapes);
  }

  runtime::Staging staging;
  std::vector<Binding> bindings;
};

// A context with its stream and buffers.
class Lane {
 public:
  Lane(const Workload& work, const BenchOptions& options)
      : work_(work),
        transfers_(options.transfers && !work.device.is_host()),
        stream_(work.device.create_stream()),
        buffers_(work, stream_.get()),
        context_(work.engine.context(options.context)) {}

  // The first run launches plainly and the second captures the graph; clocks take longer to rise.
  void warm_up() {
    constexpr int kFewestRuns = 3;
    constexpr double kLeastSeconds = 0.2;
    const auto start = Clock::now();
    for (int runs = 0; runs < kFewestRuns || seconds_since(start) < kLeastSeconds; ++runs) {
      run_back_to_back(1);
    }
  }

  std::vector<double> time_runs(int runs) {
    return work_.device.time([this] { start_run(); }, runs, stream_.get());
  }

  void run_back_to_back(int runs) {
    for (int i = 0; i < runs; ++i) start_run();
    context_.check();
  }

  // In short bursts, because an enqueue blocks once the driver's queue is full.
  double enqueue_us(bool rotating) {
    constexpr int kBursts = 25;
    constexpr int kBurstLength = 8;
    const Buffers others(work_, stream_.get());
    std::vector<double> times;
    for (int i = 0; i < kBursts * kBurstLength; ++i) {
      if (i % kBurstLength == 0) context_.check();
      const Buffers& buffers = rotating && i % 2 == 0 ? others : buffers_;
      const auto start = Clock::now();
      context_.enqueue(buffers.bindings, stream_.get());
      times.push_back(seconds_since(start) * 1e6);
    }
    context_.check();
    return summarize(std::move(times)).median;
  }

 private:
  void start_run() {
    if (transfers_) buffers_.staging.upload(work_.shapes, stream_.get());
    context_.enqueue(buffers_.bindings, stream_.get());
    if (transfers_) buffers_.staging.download(work_.shapes, stream_.get());
  }

  const Workload& work_;
  bool transfers_;
  runtime::OwnedStream stream_;
  Buffers buffers_;
  Context context_;
};

// Calls `task(0)` on this thread and the rest on others. Returns the seconds that all took.
double at_once(int count, const std::function<void(int)>& task) {
  const auto start = Clock::now();
  std::vector<std::future<void>> others;
  for (int i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, task, i));
  task(0);
  for (std::future<void>& other : others) other.get();
  return seconds_since(start);
}

void expect_count(const char* what, int count, int most) {
  if (count >= 1 && count <= most) return;
  throw InputError({.cause = fmt::format("the number of {} is {}", what, count),
                    .cure = fmt::format("give a number from 1 to {}", most)});
}

}  // namespace

BenchResult bench(const Engine& engine, const TensorMap& inputs, const BenchOptions& options) {
  expect_count("runs", options.runs, 1'000'000);
  expect_count("streams", options.streams, 256);
  const Workload work(engine, inputs);
  std::vector<Lane> lanes;
  lanes.reserve(options.streams);
  for (int i = 0; i < options.streams; ++i) lanes.emplace_back(work, options);
  at_once(options.streams, [&](int i) { lanes[i].warm_up(); });

  std::vector<double> latencies(static_cast<size_t>(options.runs) * options.streams);
  double seconds = at_once(options.streams, [&](int i) {
    std::ranges::copy(lanes[i].time_runs(options.runs),
                      latencies.begin() + int64_t{i} * options.runs);
  });

  BenchResult result;
  if (!work.device.is_host()) {
    // Events cost time between runs, so throughput is measured without them.
    seconds = at_once(options.streams, [&](int i) { lanes[i].run_back_to_back(options.runs); });
    result.enqueue_us = lanes.front().enqueue_us(/*rotating=*/false);
    result.rotating_enqueue_us = lanes.front().enqueue_us(/*rotating=*/true);
  }
  result.device = engine.device();
  result.runs = options.runs;
  result.throughput = static_cast<double>(latencies.size()) / seconds;
  result.latency_ms = summarize(std::move(latencies));
  return result;
}

}  // namespace swage
