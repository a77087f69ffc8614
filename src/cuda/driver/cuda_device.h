#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/device.h"

namespace swage::cuda {

// Binds to this thread's current context if that is on GPU `number`, or if no number is given.
// Otherwise it takes the primary context.
std::shared_ptr<runtime::Device> open_gpu(std::optional<int> number);

// Nothing if there is a GPU. It makes no context.
std::optional<std::string> why_no_gpu();

}  // namespace swage::cuda
