#pragma once

#include <vector>

#include "cuda/calls/cudnn_descriptor.h"

namespace swage::cuda {

// The record's operations, in order.
std::vector<Descriptor> describe_operations(const CallRecord& record);

// Gives those operations' tensors their addresses.
Descriptor describe_addresses(const CallAddresses& addresses);

}  // namespace swage::cuda
