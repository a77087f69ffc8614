#pragma once

#include <memory>

#include "plan/plan.h"
#include "runtime/device.h"
#include "swage/engine.h"

namespace swage::runtime {

// The weights and kernels go to the device when the first context is made. With a null `device`,
// that is also when one of the plan's kind is opened, so saving needs none.
Engine make_engine(plan::Plan plan, std::shared_ptr<Device> device);

}  // namespace swage::runtime
