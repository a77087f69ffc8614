#pragma once

#include <optional>

#include "cuda/calls/call_record.h"
#include "layer/layer.h"

namespace swage::cuda {

// The layer as one call of the library, still without a version and an algorithm, if it can be
// written as one. It needs neither the library nor a GPU.
std::optional<CallRecord> match_call(const Layer& layer, Library library);

}  // namespace swage::cuda
