#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "swage/engine.h"

namespace swage::testing {

// A fixture whose tests run on "cpu", and on "cuda" where there is a GPU:
//
//   using ConvTest = DeviceTest;
//   TEST_P(ConvTest, Pads) { ... build(network, {.device = device()}) ... }
//   SWAGE_ON_EACH_DEVICE(ConvTest);
class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  static const std::string& device() { return GetParam(); }
};

#define SWAGE_ON_EACH_DEVICE(suite)                                   \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values("cpu", "cuda"), \
                           [](const auto& test) { return test.param; })

// A tensor's bytes on an engine's device, between two guard regions. The engine must outlive it.
class DeviceBuffer {
 public:
  // A copy of `values`.
  DeviceBuffer(const Engine& engine, const Tensor& values);

  // Poisoned: every bit is set, which is NaN in each float type.
  DeviceBuffer(const Engine& engine, DType dtype, std::vector<int64_t> shape);

  void* data() const;
  Binding bind(const std::string& name) const { return {name, data(), shape_}; }

  // Call it once the work has finished. It fails the test if a guard region was written.
  Tensor read() const;

 private:
  const Engine& engine_;
  DType dtype_;
  std::vector<int64_t> shape_;
  std::shared_ptr<void> memory_;
};

}  // namespace swage::testing
