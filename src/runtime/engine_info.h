#pragma once

#include "plan/plan.h"
#include "swage/engine.h"

namespace swage::runtime {

EngineInfo describe_plan(const plan::Plan& plan);

}  // namespace swage::runtime
