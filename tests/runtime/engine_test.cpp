#include <gmock/gmock.h>
#include <unistd.h>

#include <thread>

#include "runtime/device.h"
#include "support/devices.h"
#include "support/tensors.h"
#include "swage/build.h"
#include "swage/error.h"
#include "swage/measure.h"

namespace swage::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using Extents = std::vector<int64_t>;

constexpr int64_t kLargestBatch = 9;

// Two convolutions, so that the arena, packed weights and both inputs are in use.
Network block() {
  Network net;
  const auto conv = [&](LayerRef x, int64_t channels) {
    const Tensor weights = random_tensor(DType::f32, {16, channels, 3, 3}, channels, 0.1);
    return net.conv(x, net.constant(weights), {.pads = {1, 1}});
  };
  const LayerRef x = net.input("x", DType::f32, {"batch", 8, 5, 6});
  const LayerRef skip = net.input("skip", DType::f32, {"batch", 16, 5, 6});
  net.output("y", net.add(conv(net.relu(conv(x, 8)), 16), skip));
  return net;
}

Network scaling() {
  Network net;
  const LayerRef x = net.input("x", DType::f32, {"length"});
  net.output("y", net.mul(x, net.input("factor", DType::f32, {})));
  return net;
}

TensorMap block_inputs(int64_t batch, uint64_t seed = 0) {
  return {{"x", random_tensor(DType::f32, {batch, 8, 5, 6}, seed)},
          {"skip", random_tensor(DType::f32, {batch, 16, 5, 6}, seed + 1000)}};
}

Profile batches(int64_t least, int64_t most) {
  const auto range = [&](int64_t channels) {
    return ShapeRange({least, channels, 5, 6}, {most, channels, 5, 6}, {most, channels, 5, 6});
  };
  return {{{"x", range(8)}, {"skip", range(16)}}};
}

void expect_block_result(const Tensor& got, const TensorMap& inputs, double tolerance = 1e-5) {
  EXPECT_LE(compare(got, run_reference(block(), inputs).at("y")).relative_l2, tolerance);
}

Tensor channels_last(const Tensor& tensor) {
  Tensor result(tensor.dtype(), tensor.shape());
  const int64_t channels = tensor.shape()[1];
  const int64_t pixels = tensor.shape()[2] * tensor.shape()[3];
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t image = i / pixels / channels;
    result.set_real((image * pixels + i % pixels) * channels + i / pixels % channels,
                    tensor.real(i));
  }
  return result;
}

// The block's inputs and output on the device.
struct BlockBuffers {
  BlockBuffers(const Engine& engine, TensorMap given)
      : inputs(std::move(given)),
        x(engine, inputs.at("x")),
        skip(engine, inputs.at("skip")),
        y(engine, inputs.at("skip").dtype(), inputs.at("skip").shape()) {}

  std::vector<Binding> bindings() const { return {y.bind("y"), x.bind("x"), skip.bind("skip")}; }

  TensorMap inputs;
  DeviceBuffer x, skip, y;
};

class EngineTest : public DeviceTest {
 protected:
  static Engine block_engine() {
    return build(block(), {.device = device(), .profiles = {batches(1, kLargestBatch)}});
  }

  static Engine fast_engine() {
    return build(block(), {.precision = Precision::fp16,
                           .device = device(),
                           .profiles = {batches(1, kLargestBatch)},
                           .fast_io = true});
  }
};

TEST_P(EngineTest, IsRightAtEveryBatchSizeOnEachVisit) {
  Context context = block_engine().context();
  for (int visit = 0; visit < 3; ++visit) {
    for (int64_t batch = 1; batch <= kLargestBatch; ++batch) {
      const TensorMap inputs = block_inputs(batch, visit);
      expect_block_result(context.run(inputs).at("y"), inputs);
      EXPECT_THAT(context.output_shape("y"), ElementsAre(batch, 16, 5, 6));
    }
  }
}

TEST_P(EngineTest, TakesNewBuffersOnEveryEnqueue) {
  const Engine engine = block_engine();
  const runtime::OwnedStream stream = runtime::open_device(device())->create_stream();
  for (const bool graphs : {true, false}) {
    Context context = engine.context({.graphs = graphs});
    std::vector<BlockBuffers> runs;
    runs.reserve(10);
    for (int i = 0; i < 10; ++i) runs.emplace_back(engine, block_inputs(2 + i % 2, i));
    for (const BlockBuffers& run : runs) context.enqueue(run.bindings(), stream.get());
    context.check();
    for (const BlockBuffers& run : runs) expect_block_result(run.y.read(), run.inputs);
  }
}

TEST_P(EngineTest, ConvertsForFastIoInRunButNotInEnqueue) {
  const Engine engine = fast_engine();
  Context context = engine.context();
  for (int seed = 0; seed < 3; ++seed) {
    const TensorMap inputs = block_inputs(3, seed);
    const Tensor y = context.run(inputs).at("y");
    EXPECT_EQ(y.dtype(), DType::f16);
    expect_block_result(y, inputs, 5e-3);

    const BlockBuffers raw(engine, {{"x", channels_last(inputs.at("x").cast(DType::f16))},
                                    {"skip", channels_last(inputs.at("skip").cast(DType::f16))}});
    context.enqueue(raw.bindings());
    context.check();
    EXPECT_EQ(compare(raw.y.read(), channels_last(y)).max_absolute, 0);
  }
}

TEST_P(EngineTest, IsSharedByThreads) {
  const Engine engine = block_engine();
  std::vector<Tensor> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (int i = 0; i < std::ssize(results); ++i) {
      threads.emplace_back([&, i] {
        Context context = engine.context({.threads = 1});
        for (int run = 0; run < 20; ++run)
          results[i] = context.run(block_inputs(i + 1, run)).at("y");
      });
    }
  }
  for (int i = 0; i < std::ssize(results); ++i) {
    expect_block_result(results[i], block_inputs(i + 1, 19));
  }
}

TEST_P(EngineTest, GivesTheSameResultsAfterSavingAndLoading) {
  const Engine engine = block_engine();
  const std::filesystem::path path = ::testing::TempDir() + std::to_string(getpid()) + ".swage";
  engine.save(path);
  const TensorMap inputs = block_inputs(2);
  const Tensor expected = engine.context().run(inputs).at("y");
  for (const Engine& copy : {load(path), deserialize(engine.serialize(), device())}) {
    EXPECT_EQ(copy.device(), engine.device());
    EXPECT_EQ(copy.serialize(), engine.serialize());
    EXPECT_EQ(compare(copy.context().run(inputs).at("y"), expected).max_absolute, 0);
  }
  std::filesystem::remove(path);
}

TEST_P(EngineTest, ChoosesAmongProfiles) {
  const Engine engine =
      build(block(), {.device = device(), .profiles = {batches(4, 6), batches(1, 1)}});
  EXPECT_THAT(engine.info().inputs[0].min, ElementsAre(1, 8, 5, 6));
  EXPECT_THAT(engine.info().outputs[0].max, ElementsAre(6, 16, 5, 6));
  Context context = engine.context();
  for (const int64_t batch : {1, 5, 1, 6}) {
    expect_block_result(context.run(block_inputs(batch)).at("y"), block_inputs(batch));
  }
  EXPECT_THAT([&] { context.run(block_inputs(2)); },
              ThrowsMessage<ShapeError>(HasSubstr("none of the 2 profiles")));
}

TEST_P(EngineTest, TakesScalarsAndEmptyOrUnalignedTensors) {
  const Engine engine =
      build(scaling(), {.device = device(),
                        .profiles = {{{{"x", ShapeRange(Extents{0}, Extents{2}, Extents{4})}}}}});
  Context context = engine.context();
  const Tensor factor = Tensor::floats({}, {3});
  const Tensor values = Tensor::floats({3}, {1, 2, 4});
  const Tensor unaligned = Tensor::borrow(DType::f32, {2}, &values.values<float>()[1]);
  const Tensor y = context.run({{"x", unaligned}, {"factor", factor}}).at("y");
  EXPECT_THAT(y.values<float>(), ElementsAre(6, 12));
  EXPECT_EQ(describe(context.run({{"x", Tensor()}, {"factor", factor}}).at("y")), "f32[0]");

  const DeviceBuffer scalar(engine, factor);
  context.enqueue({{"x", nullptr, {0}}, scalar.bind("factor"), {"y", nullptr}});
  context.check();
  EXPECT_THAT(context.output_shape("y"), ElementsAre(0));
}

TEST_P(EngineTest, NeverReadsAtTheAddressOfAnEmptyInput) {
  Network net;
  net.output("y", net.pad(net.input("x", DType::f32, {"length"}), {1}, {1}));
  const Engine engine =
      build(net, {.device = device(),
                  .profiles = {{{{"x", ShapeRange(Extents{0}, Extents{2}, Extents{4})}}}}});
  const Tensor y = engine.context().run({{"x", Tensor::borrow(DType::f32, {0}, nullptr)}}).at("y");
  EXPECT_THAT(y.values<float>(), ElementsAre(0, 0));
}

TEST_P(EngineTest, RefusesWrongInputsAndThenStillRuns) {
  Context context = block_engine().context();
  const TensorMap good = block_inputs(2);
  const auto with = [&](const std::string& name, DType dtype, std::vector<int64_t> shape) {
    TensorMap inputs = good;
    inputs.set(name, Tensor(dtype, std::move(shape)));
    return inputs;
  };
  const std::vector<std::pair<TensorMap, const char*>> cases = {
      {{{"x", good.at("x")}}, "input 'skip'\n  cause: it is missing"},
      {with("z", DType::f32, {1}), "exactly these inputs: 'x', 'skip'"},
      {with("x", DType::f64, {2, 8, 5, 6}), "its type is f64, but the plan needs f32"},
      {with("x", DType::f32, {8, 5, 6}), "its rank is 3, but the plan needs 4"},
      {with("x", DType::f32, {2, 8, 6, 5}), "axis 2 has size 6, but the plan needs 5"},
      {with("skip", DType::f32, {3, 16, 5, 6}), "'batch' is 3 here, but 2"},
      {block_inputs(10),
       "node 'x' (graph input, f32[10, 8, 5, 6])\n"
       "  cause: dimension 'batch' is 10, but the plan covers 1 to 9"},
  };
  for (const auto& one : cases) {
    EXPECT_THAT([&] { context.run(one.first); }, ThrowsMessage<InputError>(HasSubstr(one.second)));
  }
  expect_block_result(context.run(good).at("y"), good);
}

TEST_P(EngineTest, RefusesWrongBindings) {
  const Engine engine = block_engine();
  Context context = engine.context();
  const BlockBuffers buffers(engine, block_inputs(2));
  using Bindings = std::vector<Binding>;
  const std::vector<std::pair<const char*, void (*)(Bindings&)>> cases = {
      {"binding is missing", [](Bindings& b) { b.pop_back(); }},
      {"no input or output of that name", [](Bindings& b) { b[0].name = "z"; }},
      {"given twice", [](Bindings& b) { b[0].name = "x"; }},
      {"is null", [](Bindings& b) { b[0].data = nullptr; }},
      {"misaligned", [](Bindings& b) { b[1].data = static_cast<float*>(b[1].data) + 1; }},
      {"its shape varies", [](Bindings& b) { b[1].shape.clear(); }},
      {"the plan covers 1 to 9", [](Bindings& b) { b[1].shape[0] = -1; }},
      {"large enough", [](Bindings& b) { b[0].shape[0] = 1; }},
      {"overlaps that of input 'skip'", [](Bindings& b) { b[0].data = b[2].data; }},
  };
  for (const auto& [message, damage] : cases) {
    Bindings bindings = buffers.bindings();
    damage(bindings);
    EXPECT_THAT([&] { context.enqueue(bindings); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

TEST_P(EngineTest, IsBenchmarkedOnSeveralStreams) {
  const Engine engine = fast_engine();
  const TensorMap inputs = random_inputs(engine.info());
  const BenchResult result = bench(engine, inputs, {.runs = 20, .streams = 2, .transfers = true});
  EXPECT_EQ(result.runs, 20);
  EXPECT_GT(result.latency_ms.min, 0);
  EXPECT_LE(result.latency_ms.min, result.latency_ms.median);
  EXPECT_LE(result.latency_ms.median, result.latency_ms.p99);
  EXPECT_GT(result.throughput, 0);
  EXPECT_EQ(result.enqueue_us > 0, device() != "cpu");
  EXPECT_THROW(bench(engine, inputs, {.runs = 0}), InputError);
}

SWAGE_ON_EACH_DEVICE(EngineTest);

TEST(OpenDevice, RefusesBadNamesAndNeverFallsBack) {
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cpu:0"}) {
    EXPECT_THAT([&] { runtime::open_device(name); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(name), HasSubstr("cuda:N"))));
  }
  EXPECT_THROW(runtime::open_device("cuda:4096"), DeviceError);
}

}  // namespace
}  // namespace swage::testing
