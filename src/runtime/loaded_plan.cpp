#include "runtime/loaded_plan.h"

#include <fmt/core.h>

#include "base/check.h"
#include "runtime/host_layout.h"
#include "runtime/status_words.h"

namespace swage::runtime {

using plan::Space;

std::vector<WeightUse> weight_uses(const plan::Plan& plan) {
  std::vector<WeightUse> uses(plan.weights.size(), WeightUse::unused);
  const auto mark = [&](const std::vector<plan::Step>& steps, WeightUse use) {
    for (const plan::Step& step : steps) {
      for (const int number : step.buffers) {
        const plan::Buffer& buffer = plan.buffers[number];
        if (buffer.space == Space::weight) uses[buffer.index] = use;
      }
    }
  };
  mark(plan.load_steps, WeightUse::at_load);
  for (const plan::Program& program : plan.programs) mark(program.steps, WeightUse::every_run);
  return uses;
}

LoadedPlan::LoadedPlan(const plan::Plan& plan, Device& device)
    : plan_(plan),
      device_(device),
      packed_(device.allocate(plan.packed_bytes)),
      constants_(plan.buffers.size()),
      modules_(plan.modules.size()) {
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    if (plan.buffers[i].space != Space::packed) continue;
    constants_[i] = static_cast<std::byte*>(packed_.get()) + plan.buffers[i].offset;
  }
  const OwnedStream stream = device.create_stream();
  weights_ = place_weights(WeightUse::every_run, stream.get());
  run_load_steps(stream.get());
  for (const plan::Program& program : plan.programs) {
    Kernels& kernels = kernels_.emplace_back();
    for (const plan::Step& step : program.steps) {
      kernels.push_back(step.control ? nullptr : load_kernel(step));
    }
  }
  // Each kernel keeps its module, so this unloads those of the load steps.
  modules_.clear();
}

Block LoadedPlan::place_weights(WeightUse use, Stream stream) {
  const std::vector<WeightUse> uses = weight_uses(plan_);
  const auto stays = [&](const Tensor& weight) {
    return device_.is_host() && is_bindable(weight.data());
  };
  std::vector<size_t> bytes(uses.size());
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] == use && !stays(plan_.weights[i])) bytes[i] = plan_.weights[i].byte_size();
  }
  Block block(device_, Block::Kind::device, bytes);
  for (size_t i = 0; i < uses.size(); ++i) {
    if (bytes[i] > 0) device_.copy(block[i], plan_.weights[i].data(), bytes[i], stream);
  }
  device_.synchronize(stream);

  for (size_t i = 0; i < plan_.buffers.size(); ++i) {
    const plan::Buffer& buffer = plan_.buffers[i];
    if (buffer.space != Space::weight || uses[buffer.index] != use) continue;
    const Tensor& weight = plan_.weights[buffer.index];
    constants_[i] = stays(weight) ? const_cast<void*>(weight.data()) : block[buffer.index];
  }
  return block;
}

void LoadedPlan::run_load_steps(Stream stream) {
  if (plan_.load_steps.empty()) return;
  std::vector<void*> lasting = constants_;
  const Block unpacked = place_weights(WeightUse::at_load, stream);
  StatusWords status(plan_, device_);
  std::vector<void*> addresses = constants_;
  for (size_t i = 0; i < plan_.buffers.size(); ++i) {
    const plan::Buffer& buffer = plan_.buffers[i];
    if (buffer.space == Space::status) addresses[i] = status.address(buffer.index);
  }
  for (const plan::Step& step : plan_.load_steps) {
    const auto sequence = device_.sequence({load_kernel(step)}, {.graphs = false});
    sequence->run({Sizes(), addresses}, stream);
    // Loading the next kernel may read what this one wrote.
    device_.synchronize(stream);
  }
  status.check();
  constants_ = std::move(lasting);
}

std::shared_ptr<const Kernel> LoadedPlan::load_kernel(const plan::Step& step) {
  const auto where = [&] { return fmt::format("layer '{}' ({})", step.name, step.tactic); };
  return located(where, [&] {
    if (step.module < 0) return device_.load_kernel(step, nullptr, constants_);
    std::shared_ptr<const Module>& module = modules_[step.module];
    if (!module) module = device_.load_module(plan_.modules[step.module]);
    return device_.load_kernel(step, module, constants_);
  });
}

}  // namespace swage::runtime
