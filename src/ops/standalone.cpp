#include "ops/standalone.h"

namespace swage::op {

bool is_standalone(const Op&) { return false; }

Dim scratch_bytes(const Op&, const Types&) { return 0; }

}  // namespace swage::op
