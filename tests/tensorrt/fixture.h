#pragma once

#include <NvInfer.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "runtime/device.h"
#include "support/devices.h"

namespace swage::testing {

struct RecordingLogger : nvinfer1::ILogger {
  void log(Severity severity, const char* message) override {
    if (severity <= Severity::kERROR) errors += message;
    if (severity == Severity::kWARNING) warnings += message;
  }

  std::string errors, warnings;
};

// Makes its device the one that builders take, and stands in for CUDA's runtime.
class TensorRtTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    setenv("SWAGE_DEVICE", device().c_str(), 1);
    memory = runtime::open_device(device());
    owned_stream_ = memory->create_stream();
    stream = static_cast<cudaStream_t>(owned_stream_.get());
  }

  void* upload(const std::vector<float>& values) {
    void* address = buffers_.emplace_back(memory->allocate(values.size() * sizeof(float))).get();
    memory->copy(address, values.data(), values.size() * sizeof(float), stream);
    memory->synchronize(stream);
    return address;
  }

  std::vector<float> download(const void* address, size_t count) {
    std::vector<float> values(count);
    memory->copy(values.data(), address, count * sizeof(float), stream);
    memory->synchronize(stream);
    return values;
  }

  RecordingLogger logger;
  std::shared_ptr<runtime::Device> memory;
  cudaStream_t stream = nullptr;

 private:
  runtime::OwnedStream owned_stream_;
  std::vector<runtime::Memory> buffers_;
};

}  // namespace swage::testing
