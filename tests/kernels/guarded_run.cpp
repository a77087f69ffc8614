#include "kernels/guarded_run.h"

#include <gtest/gtest.h>

#include <cstring>

namespace swage::testing {

std::vector<Tensor> run_guarded(const lower::Schedule& schedule,
                                const std::vector<Realization>& kernels,
                                const std::vector<Tensor>& inputs, const Sizes& sizes,
                                runtime::Device& device, ModuleCompiler& compiler, bool guarded) {
  const size_t guard = guarded ? 4096 : 0;
  const auto copy = [&](void* to, const void* from, size_t bytes) {
    device.copy(to, from, bytes, nullptr);
    device.synchronize(nullptr);
  };
  std::vector<runtime::Memory> memory;
  std::vector<std::string> images;
  std::vector<void*> addresses;
  std::vector<void*> constants;
  for (const lower::Buffer& buffer : schedule.buffers) {
    std::string& image = images.emplace_back(
        buffer.size.evaluate(sizes) * size_of(buffer.dtype) + 2 * guard, '\xFF');
    if (buffer.space == plan::Space::input || buffer.space == plan::Space::weight) {
      const Tensor& values =
          buffer.space == plan::Space::input ? inputs[buffer.port] : buffer.weight;
      std::memcpy(&image[guard], values.data(), values.byte_size());
    }
    copy(memory.emplace_back(device.allocate(image.size())).get(), image.data(), image.size());
    addresses.push_back(static_cast<char*>(memory.back().get()) + guard);
    constants.push_back(buffer.is_constant() ? addresses.back() : nullptr);
  }

  // All that is not run at load forms one chain, so that its launches overlap as in an engine.
  std::vector<std::shared_ptr<const runtime::Kernel>> chain;
  const auto run = [&](std::vector<std::shared_ptr<const runtime::Kernel>> loaded) {
    const auto sequence = device.sequence(std::move(loaded), {});
    sequence->run({sizes, addresses}, nullptr);
    device.synchronize(nullptr);
  };
  for (size_t i = 0; i < kernels.size(); ++i) {
    plan::Step step;
    step.buffers = schedule.layers[i].buffers;
    step.payload = kernels[i].payload;
    const std::string& source = kernels[i].source;
    auto kernel = device.load_kernel(
        step, source.empty() ? nullptr : device.load_module(compiler.binary(source)), constants);
    schedule.layers[i].at_load ? run({kernel}) : chain.push_back(kernel);
  }
  // One more launch in front turns the direction of all the others.
  if (guarded && !chain.empty()) chain.insert(chain.begin(), chain.front());
  run(chain);

  std::vector<Tensor> outputs;
  for (size_t i = 0; i < images.size(); ++i) {
    std::string& image = images[i];
    copy(image.data(), memory[i].get(), image.size());
    EXPECT_TRUE(image.substr(0, guard) + image.substr(image.size() - guard) ==
                std::string(2 * guard, '\xFF'))
        << "a guard region of buffer " << i << " was written";
    const lower::Buffer& buffer = schedule.buffers[i];
    if (buffer.space != plan::Space::output) continue;
    Tensor& output = outputs.emplace_back(buffer.dtype, Ints{buffer.size.evaluate(sizes)});
    std::memcpy(output.data(), &image[guard], output.byte_size());
  }
  return outputs;
}

}  // namespace swage::testing
