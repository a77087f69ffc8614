#pragma once

#include <set>
#include <vector>

#include "layer/layer.h"

namespace swage {

// Of a joint layer, both leave out the internal buffers.
std::set<int> buffers_read(const Layer& layer);
std::set<int> buffers_written(const Layer& layer);

// The layer with other `buffers`, among which its buffer i is numbers[i].
Layer with_buffers(Layer layer, std::vector<BufferUse> buffers, const std::vector<int>& numbers);

}  // namespace swage
