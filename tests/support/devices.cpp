#include "support/devices.h"

#include <algorithm>
#include <cstring>

#include "runtime/engine_state.h"

namespace swage::testing {
namespace {

constexpr size_t kGuardBytes = 4096;
constexpr uint8_t kPoison = 0xFF;

void copy_now(const Engine& engine, void* to, const void* from, size_t bytes) {
  runtime::Device& device = engine.state().device();
  device.copy(to, from, bytes, nullptr);
  device.synchronize(nullptr);
}

Tensor poisoned(DType dtype, std::vector<int64_t> shape) {
  Tensor tensor(dtype, std::move(shape));
  std::memset(tensor.data(), kPoison, tensor.byte_size());
  return tensor;
}

}  // namespace

void DeviceTest::SetUp() {
  if (device() == "cuda" && !has_gpu()) GTEST_SKIP() << "there is no GPU";
}

DeviceBuffer::DeviceBuffer(const Engine& engine, const Tensor& values)
    : engine_(engine), dtype_(values.dtype()), shape_(values.shape()) {
  std::vector<uint8_t> image(values.byte_size() + 2 * kGuardBytes, kPoison);
  std::copy_n(static_cast<const uint8_t*>(values.data()), values.byte_size(), &image[kGuardBytes]);
  memory_ = engine.state().device().allocate(image.size());
  copy_now(engine, memory_.get(), image.data(), image.size());
}

DeviceBuffer::DeviceBuffer(const Engine& engine, DType dtype, std::vector<int64_t> shape)
    : DeviceBuffer(engine, poisoned(dtype, std::move(shape))) {}

void* DeviceBuffer::data() const { return static_cast<std::byte*>(memory_.get()) + kGuardBytes; }

Tensor DeviceBuffer::read() const {
  Tensor values(dtype_, shape_);
  std::vector<uint8_t> image(values.byte_size() + 2 * kGuardBytes);
  copy_now(engine_, image.data(), memory_.get(), image.size());
  const auto intact = [](std::span<const uint8_t> guard) {
    return std::ranges::all_of(guard, [](uint8_t byte) { return byte == kPoison; });
  };
  EXPECT_TRUE(intact(std::span(image).first(kGuardBytes))) << "written before " << describe(values);
  EXPECT_TRUE(intact(std::span(image).last(kGuardBytes))) << "written after " << describe(values);
  std::memcpy(values.data(), &image[kGuardBytes], values.byte_size());
  return values;
}

}  // namespace swage::testing
