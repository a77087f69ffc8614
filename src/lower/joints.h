#pragma once

#include <span>
#include <vector>

#include "lower/schedule.h"

namespace swage::lower {

// Layers of a schedule as the parts of one, which runs where the last of them did.
struct Joint {
  std::vector<int> positions;
  ScheduledLayer entry;
};

// All that the order of the layers allows: a product with the first reader of its result, those two
// with the first reader of that, and a product with the next one if they are independent. They
// overlap, and a back end may have no kernel for them.
std::vector<Joint> propose_joints(const Schedule& schedule);

// No two of `joints` may share a position.
Schedule apply_joints(Schedule schedule, std::span<const Joint* const> joints);

}  // namespace swage::lower
