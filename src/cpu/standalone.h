#pragma once

#include "cpu/routine.h"

namespace swage::cpu {

// Runs a standalone layer of fixed sizes by its primitive's reference evaluation.
Routine bind_standalone(const Layer& layer);

}  // namespace swage::cpu
