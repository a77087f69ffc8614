#pragma once

#include <memory>
#include <vector>

#include "cuda/driver/driver.h"
#include "runtime/device.h"

namespace swage::cuda {

// The stream's context must be current.
bool is_capturing(CUstream stream);

// With `graphs`, it replays a CUDA graph from the second run of a shape on.
std::unique_ptr<runtime::Sequence> make_sequence(
    runtime::Device& device, CUcontext context,
    std::vector<std::shared_ptr<const runtime::Kernel>> kernels, bool graphs);

}  // namespace swage::cuda
