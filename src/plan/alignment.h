#pragma once

#include <cstddef>

#include "plan/plan.h"

namespace swage::plan {

// The first multiple of kAlignment at or after `offset`.
constexpr size_t aligned(size_t offset) {
  return (offset + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace swage::plan
