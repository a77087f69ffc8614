#pragma once

#include <cstdint>
#include <vector>

#include "swage/tensor.h"

namespace swage::testing {

// Floats are normal times `scale`; integers lie in [-5, 5], or [0, 10] if unsigned.
Tensor random_tensor(DType dtype, std::vector<int64_t> shape, uint64_t seed, double scale = 1);

}  // namespace swage::testing
