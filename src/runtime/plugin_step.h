#pragma once

#include <memory>
#include <vector>

#include "runtime/device.h"
#include "swage/plugin.h"

namespace swage::runtime {

// One context's instance of the plugin that a step calls.
class PluginStep {
 public:
  PluginStep(const plan::Step& step, Device& device);
  PluginStep(const PluginStep&) = delete;
  PluginStep& operator=(const PluginStep&) = delete;
  ~PluginStep();

  void run(const Frame& frame, Stream stream);

 private:
  const plan::Step& step_;
  Device& device_;
  std::unique_ptr<Plugin> plugin_;
  std::vector<PluginTensor> tensors_;  // the inputs, then the outputs
};

}  // namespace swage::runtime
