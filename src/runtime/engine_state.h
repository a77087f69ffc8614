#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "plan/plan.h"
#include "runtime/device.h"
#include "runtime/loaded_plan.h"
#include "swage/engine.h"

namespace swage::runtime {

// What the copies of an engine and their contexts share. Any thread may call it.
class EngineState {
 public:
  EngineState(plan::Plan plan, std::shared_ptr<Device> device);

  const plan::Plan& plan() const { return plan_; }
  const EngineInfo& info() const { return info_; }

  // The plan's target, while no device is open.
  std::string device_name();

  // Each does its work on the first call.
  Device& device();
  const LoadedPlan& loaded();

 private:
  plan::Plan plan_;
  EngineInfo info_;
  std::mutex mutex_;
  std::shared_ptr<Device> device_;
  std::unique_ptr<LoadedPlan> loaded_;
};

}  // namespace swage::runtime
