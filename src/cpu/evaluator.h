#pragma once

#include "cpu/routine.h"

namespace swage::cpu {

// Adds a stage that runs any layer without an anchor or symbols, over the routine's buffers. Its
// results do not depend on the number of threads. A layer without a window may load the very
// element that it stores.
void add_evaluator_stage(Routine& routine, Layer layer);

}  // namespace swage::cpu
