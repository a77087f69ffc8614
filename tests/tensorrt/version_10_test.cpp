// Programs in the style of TensorRT 10: tensors by name, and outputs through an allocator.

#define SWAGE_TENSORRT_VERSION 10

#include <gmock/gmock.h>

#include "tensorrt/fixture.h"

namespace swage::testing {
namespace {

using namespace nvinfer1;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

static_assert(NV_TENSORRT_MAJOR == 10 && sizeof(Dims::d[0]) == 8);
static_assert(static_cast<int>(BuilderFlag::kTF32) == 6);

class Version10 : public TensorRtTest {
 protected:
  // The positions of the elements that are not zero, as floats.
  std::unique_ptr<ICudaEngine> build_positions() {
    const std::unique_ptr<IBuilder> builder(createInferBuilder(logger));
    const std::unique_ptr<INetworkDefinition> network(builder->createNetworkV2(0));
    ITensor* x = network->addInput("x", DataType::kFLOAT, Dims{1, {-1}});
    ITensor* y =
        network->addCast(*network->addNonZero(*x)->getOutput(0), DataType::kFLOAT)->getOutput(0);
    y->setName("y");
    network->markOutput(*y);
    IOptimizationProfile* profile = builder->createOptimizationProfile();
    profile->setDimensions("x", OptProfileSelector::kMIN, Dims{1, {1}});
    profile->setDimensions("x", OptProfileSelector::kOPT, Dims{1, {4}});
    profile->setDimensions("x", OptProfileSelector::kMAX, Dims{1, {8}});
    const std::unique_ptr<IBuilderConfig> config(builder->createBuilderConfig());
    config->addOptimizationProfile(profile);
    const std::unique_ptr<IHostMemory> plan(builder->buildSerializedNetwork(*network, *config));
    if (!plan) return nullptr;
    const std::unique_ptr<IRuntime> runtime(createInferRuntime(logger));
    return std::unique_ptr<ICudaEngine>(runtime->deserializeCudaEngine(plan->data(), plan->size()));
  }
};

struct Allocator : IOutputAllocator {
  void* reallocateOutputAsync(const char*, void*, uint64_t size, uint64_t,
                              cudaStream_t) noexcept override {
    asked = size;
    return address;
  }
  void notifyShape(const char*, const Dims& given) noexcept override {
    shape.assign(given.d, given.d + given.nbDims);
  }

  void* address = nullptr;
  uint64_t asked = 0;
  std::vector<int64_t> shape;
};

TEST_P(Version10, AnAllocatorGetsAnOutputWhoseSizeDependsOnData) {
  const auto engine = build_positions();
  ASSERT_NE(engine, nullptr) << logger.errors;
  EXPECT_EQ(engine->getTensorIOMode("y"), TensorIOMode::kOUTPUT);
  const std::unique_ptr<IExecutionContext> context(engine->createExecutionContext());
  Allocator allocator;
  allocator.address = upload({-1, -1, -1, -1});
  ASSERT_TRUE(context->setInputShape("x", Dims{1, {5}}));
  EXPECT_EQ(context->getTensorShape("y").d[1], -1);
  ASSERT_TRUE(context->setTensorAddress("x", upload({0, 7, 0, 2, 9})));
  ASSERT_TRUE(context->setOutputAllocator("y", &allocator));
  ASSERT_TRUE(context->enqueueV3(stream)) << logger.errors;
  EXPECT_EQ(allocator.asked, 3 * sizeof(float));
  EXPECT_THAT(allocator.shape, ElementsAre(1, 3));
  EXPECT_THAT(download(allocator.address, 4), ElementsAre(1, 3, 4, -1));

  allocator.address = nullptr;
  EXPECT_FALSE(context->enqueueV3(stream));
  EXPECT_THAT(logger.errors, HasSubstr("the allocator of 'y' gave null"));
}

TEST_P(Version10, BadCallsLogTheirCause) {
  const auto engine = build_positions();
  ASSERT_NE(engine, nullptr) << logger.errors;
  const std::unique_ptr<IExecutionContext> context(engine->createExecutionContext());
  const auto logged = [&] { return std::exchange(logger.errors, ""); };
  EXPECT_FALSE(context->enqueueV3(stream));
  EXPECT_THAT(logged(), HasSubstr("'x' has no shape yet"));
  EXPECT_FALSE(context->setInputShape("x", Dims{1, {9}}));
  EXPECT_THAT(logged(), HasSubstr("covers [1] to [8]"));
  EXPECT_FALSE(context->setInputShape("x", Dims{99, {}}));
  EXPECT_NE(logged(), "");
  EXPECT_FALSE(context->setTensorAddress(nullptr, nullptr));
  EXPECT_THAT(logged(), HasSubstr("use one of: x, y"));
  EXPECT_EQ(engine->getTensorShape("z").nbDims, -1);
  EXPECT_EQ(engine->getTensorIOMode("z"), TensorIOMode::kNONE);
  EXPECT_EQ(engine->getIOTensorName(2), nullptr);
  EXPECT_EQ(createInferRefitter(*engine, logger), nullptr);
  EXPECT_THAT(logged(), HasSubstr("does not support refitting"));
}

SWAGE_ON_EACH_DEVICE(Version10);

}  // namespace
}  // namespace swage::testing
