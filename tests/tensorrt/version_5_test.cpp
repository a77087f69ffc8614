// Programs in the style of TensorRT 5: an implicit batch, the builder's setters and `destroy`.

#include <NvCaffeParser.h>
#include <NvUffParser.h>
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "plugins/scale.h"
#include "tensorrt/fixture.h"

namespace swage::testing {
namespace {

using namespace nvinfer1;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Version5 = TensorRtTest;

// y = 2x + 3
INetworkDefinition* define_line(IBuilder& builder) {
  static constexpr float kWeight = 2;
  static constexpr float kBias = 3;
  INetworkDefinition* network = builder.createNetwork();
  ITensor* x = network->addInput("x", DataType::kFLOAT, DimsCHW{1, 1, 1});
  IFullyConnectedLayer* layer = network->addFullyConnected(*x, 1, {DataType::kFLOAT, &kWeight, 1},
                                                           {DataType::kFLOAT, &kBias, 1});
  layer->setPrecision(DataType::kHALF);
  layer->getOutput(0)->setName("y");
  network->markOutput(*layer->getOutput(0));
  builder.setMaxBatchSize(3);
  builder.setMaxWorkspaceSize(1 << 10);
  return network;
}

TEST_P(Version5, ObjectsAreDestroyedInAnyOrder) {
  std::array order = {0, 1, 2};
  do {
    auto short_lived = std::make_unique<RecordingLogger>();
    IBuilder* builder = createInferBuilder(*short_lived);
    INetworkDefinition* network = define_line(*builder);
    ICudaEngine* built = builder->buildCudaEngine(*network);
    ASSERT_NE(built, nullptr) << short_lived->errors;
    IHostMemory* plan = built->serialize();
    short_lived.reset();
    const std::array<tensorrt::Owned*, 3> objects = {builder, network, built};
    for (const int next : order) objects.at(next)->destroy();

    IRuntime* runtime = createInferRuntime(logger);
    ICudaEngine* engine = runtime->deserializeCudaEngine(plan->data(), plan->size(), nullptr);
    ASSERT_NE(engine, nullptr) << logger.errors;
    std::memset(plan->data(), 0, plan->size());
    plan->destroy();
    IExecutionContext* context = engine->createExecutionContext();
    runtime->destroy();
    engine->destroy();

    const ICudaEngine& described = context->getEngine();
    ASSERT_EQ(described.getNbBindings(), 2);
    std::array<void*, 2> bindings = {};
    bindings.at(described.getBindingIndex("x")) = upload({1234});
    bindings.at(described.getBindingIndex("y")) = upload({0});
    ASSERT_TRUE(context->enqueue(1, bindings.data(), stream, nullptr)) << logger.errors;
    EXPECT_THAT(download(bindings[1], 1), ElementsAre(2471));
    context->destroy();
  } while (std::ranges::next_permutation(order).found);
}

TEST_P(Version5, TheBatchIsGivenAtEachRun) {
  const std::unique_ptr<IBuilder> builder(createInferBuilder(logger));
  const std::unique_ptr<INetworkDefinition> network(define_line(*builder));
  const std::unique_ptr<ICudaEngine> engine(builder->buildCudaEngine(*network));
  ASSERT_NE(engine, nullptr) << logger.errors;
  EXPECT_EQ(engine->getMaxBatchSize(), 3);
  EXPECT_EQ(engine->getBindingDimensions(1).nbDims, 3);
  EXPECT_EQ(engine->getBindingIndex("z"), -1);

  const std::unique_ptr<IExecutionContext> context(engine->createExecutionContext());
  std::array bindings = {upload({1, 2, 3}), upload({-1, -1, -1})};
  ASSERT_TRUE(context->execute(2, bindings.data()));
  EXPECT_THAT(download(bindings[1], 3), ElementsAre(5, 7, -1));
  ASSERT_TRUE(context->execute(3, bindings.data()));
  EXPECT_THAT(download(bindings[1], 3), ElementsAre(5, 7, 9));

  EXPECT_FALSE(context->execute(4, bindings.data()));
  EXPECT_THAT(logger.errors, HasSubstr("the engine takes 1 to 3"));
  EXPECT_FALSE(context->execute(1, nullptr));
  bindings[0] = nullptr;
  EXPECT_FALSE(context->execute(1, bindings.data()));
}

TEST_P(Version5, AProfiledConvolutionRunsBesideAnotherThread) {
  const bool is_gpu = device() == "cuda";
  const int side = is_gpu ? 512 : 16;
  const int runs = is_gpu ? 20'000 : 100;
  constexpr int kRunsPerReport = 50;
  constexpr int kChannels = 64;
  const std::vector<float> weights(kChannels * kChannels * 7 * 7, 1.0F / kChannels);
  const std::unique_ptr<IBuilder> builder(createInferBuilder(logger));
  const std::unique_ptr<INetworkDefinition> network(builder->createNetwork());
  ITensor* x = network->addInput("x", DataType::kFLOAT, DimsNCHW{1, kChannels, side, side});
  IConvolutionLayer* layer = network->addConvolution(
      *x, kChannels, DimsHW{7, 7}, {DataType::kFLOAT, weights.data(), std::ssize(weights)},
      {DataType::kFLOAT, nullptr, 0});
  layer->setPadding(DimsHW{3, 3});
  network->markOutput(*layer->getOutput(0));
  EXPECT_EQ(layer->getOutput(0)->getDimensions().d[3], side);
  builder->setFp16Mode(true);
  builder->setMaxWorkspaceSize(1 << 20);
  const std::unique_ptr<ICudaEngine> engine(builder->buildCudaEngine(*network));
  ASSERT_NE(engine, nullptr) << logger.errors;

  struct : IProfiler {
    void reportLayerTime(const char*, float milliseconds) override {
      ++reports;
      total += milliseconds;
    }
    int reports = 0;
    double total = 0;
  } profiler;
  const std::unique_ptr<IExecutionContext> context(engine->createExecutionContext());
  context->setProfiler(&profiler);

  const std::vector<float> ones(kChannels * side * side, 1);
  const std::array bindings = {upload(ones), upload(ones)};
  auto* const theirs = static_cast<float*>(upload(std::vector<float>(256, 5)));
  std::atomic<bool> is_done = false;
  std::jthread neighbour([&] {
    const runtime::OwnedStream own = memory->create_stream();
    do {
      memory->call_as_current([&] {
        for (const float factor : {2.0F, 0.5F}) scale(theirs, theirs, 256, factor, own.get());
      });
      memory->synchronize(own.get());
    } while (!is_done);
  });
  int successes = 0;
  std::jthread([&] {
    for (int run = 0; run < runs; ++run) {
      context->setEnqueueEmitsProfile(run % kRunsPerReport == 0);  // a report waits for its run
      successes += int{context->enqueue(1, bindings.data(), stream, nullptr)};
    }
  }).join();
  is_done = true;
  neighbour.join();

  EXPECT_EQ(successes, runs) << logger.errors.substr(0, 500);
  EXPECT_EQ(profiler.reports, runs / kRunsPerReport * engine->getNbLayers());
  EXPECT_GT(profiler.total, 0);
  EXPECT_THAT(download(theirs, 256), Each(5));
  std::vector<float> expected(ones.size());
  const auto taps = [&](int at) { return std::min(at, 3) + 1 + std::min(side - 1 - at, 3); };
  for (int i = 0; i < std::ssize(expected); ++i)
    expected[i] = taps(i % side) * taps(i / side % side);
  EXPECT_TRUE(download(bindings[1], ones.size()) == expected);
}

TEST_P(Version5, DlaNeedsTheFallback) {
  const std::unique_ptr<IBuilder> builder(createInferBuilder(logger));
  const std::unique_ptr<INetworkDefinition> network(define_line(*builder));
  builder->setDefaultDeviceType(DeviceType::kDLA);
  EXPECT_EQ(builder->buildCudaEngine(*network), nullptr);
  EXPECT_THAT(logger.errors, HasSubstr("DLA core, but there is none"));

  builder->allowGPUFallback(true);
  EXPECT_NE(std::unique_ptr<ICudaEngine>(builder->buildCudaEngine(*network)), nullptr);
  EXPECT_THAT(logger.warnings, HasSubstr("fall back to the GPU"));
}

TEST_P(Version5, TheOldParsersSayHowToConvert) {
  const std::unique_ptr<IBuilder> builder(createInferBuilder(logger));
  const std::unique_ptr<INetworkDefinition> network(builder->createNetwork());
  const std::unique_ptr<nvuffparser::IUffParser> uff(nvuffparser::createUffParser());
  EXPECT_FALSE(uff->parse("model.uff", *network));
  EXPECT_THAT(logger.errors, HasSubstr("tf2onnx"));
  const std::unique_ptr<nvcaffeparser1::ICaffeParser> caffe(nvcaffeparser1::createCaffeParser());
  EXPECT_EQ(caffe->parse("a.prototxt", "a.caffemodel", *network, DataType::kFLOAT), nullptr);
  EXPECT_THAT(logger.errors, HasSubstr("caffe2onnx"));
}

SWAGE_ON_EACH_DEVICE(Version5);

}  // namespace
}  // namespace swage::testing
