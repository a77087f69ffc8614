#pragma once

#include "cpu/routine.h"
#include "ops/pool.h"

namespace swage::cpu {

// Both views are of f32, dense and channels-last.
void add_pool_stage(Routine& routine, const op::Pool& pool, const View& input, const View& output);

}  // namespace swage::cpu
