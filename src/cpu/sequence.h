#pragma once

#include <memory>
#include <vector>

#include "runtime/device.h"

namespace swage::cpu {

// The kernels are those of the CPU device. `threads` is as in ContextOptions.
std::unique_ptr<runtime::Sequence> make_sequence(
    const std::vector<std::shared_ptr<const runtime::Kernel>>& kernels, int threads);

// Aligned to plan::kAlignment, and never null.
runtime::Memory allocate_host(size_t bytes);

}  // namespace swage::cpu
