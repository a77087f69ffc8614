#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "swage/error.h"

namespace swage::plan {

// Nothing, unless the bytes are a plan of NVIDIA's TensorRT.
std::optional<Problem> diagnose_foreign_plan(std::span<const std::byte> bytes);

}  // namespace swage::plan
