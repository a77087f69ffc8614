#pragma once

#include "plan/plan.h"
#include "swage/engine.h"

namespace swage::runtime {

// Ranges span all profiles. The `opt` shapes and the layers are those of the first.
EngineInfo describe_plan(const plan::Plan& plan);

}  // namespace swage::runtime
