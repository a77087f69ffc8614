#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/plan.h"
#include "runtime/block.h"
#include "runtime/device.h"

namespace swage::runtime {

// Weights that only the portable graph refers to are `unused`.
enum class WeightUse : uint8_t { unused, at_load, every_run };

std::vector<WeightUse> weight_uses(const plan::Plan& plan);

// A plan's constants and kernels on a device. The plan and the device must outlive it.
class LoadedPlan {
 public:
  using Kernels = std::vector<std::shared_ptr<const Kernel>>;

  LoadedPlan(const plan::Plan& plan, Device& device);

  // For each of the plan's buffers: its address if it is packed or a weight of a run, else null.
  const std::vector<void*>& constants() const { return constants_; }

  // One for each step; null for a control step.
  const Kernels& kernels(size_t program) const { return kernels_[program]; }

 private:
  Block place_weights(WeightUse use, Stream stream);
  void run_load_steps(Stream stream);
  std::shared_ptr<const Kernel> load_kernel(const plan::Step& step);

  const plan::Plan& plan_;
  Device& device_;
  Block weights_;
  Memory packed_;
  std::vector<void*> constants_;
  std::vector<std::shared_ptr<const Module>> modules_;
  std::vector<Kernels> kernels_;
};

}  // namespace swage::runtime
