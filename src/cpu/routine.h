#pragma once

#include <functional>
#include <span>
#include <vector>

#include "layer/layer.h"

namespace swage::cpu {

// The buffers of a layer, and then the temporaries of its routine.
using Addresses = std::span<void* const>;

// The work of one step for fixed sizes and a fixed number of threads. One context owns it.
struct Routine {
  std::vector<BufferUse> buffers = {};
  std::vector<std::function<void(Addresses)>> stages = {};

  // Returns the number of a new buffer, which lasts for one run of the routine.
  int add_temporary(DType dtype, int64_t size) {
    buffers.push_back({.dtype = dtype, .size = size});
    return static_cast<int>(buffers.size()) - 1;
  }
};

// The first element of a view of f32.
inline float* data_of(const View& view, Addresses addresses) {
  return static_cast<float*>(addresses[view.buffer]) + view.offset.constant();
}

}  // namespace swage::cpu
