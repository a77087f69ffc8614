#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cuda/driver/kernel.h"
#include "cuda/driver/tensor_map.h"

namespace swage::cuda {

// A kernel with the arguments for one run's sizes. The kernel must outlive it, and its context
// must be current in each call.
class Launch {
 public:
  // Only a launch that `follows` one of ours may start early: the caller's work before an
  // `enqueue` may still be writing what we take for constants.
  Launch(const CudaKernel& kernel, const Sizes& sizes, int64_t blocks, bool follows);
  Launch(Launch&&) = default;
  Launch& operator=(Launch&&) = default;

  // Takes its buffers from those of the plan. Returns whether any of them moved.
  bool bind(std::span<void* const> addresses);

  void start(CUstream stream);

  // Gives the current arguments to the node that `start` left in a graph.
  void patch(CUgraphExec graph, CUgraphNode node);

 private:
  void check_launch(CUresult result) const;

  const CudaKernel* kernel_;
  unsigned blocks_;
  bool early_;
  std::vector<TensorMapLayout> layouts_;
  std::vector<CUtensorMap> maps_;
  std::vector<void*> pointers_;
  std::vector<int64_t> sizes_;
  std::vector<void*> parameters_;  // points into the three above
};

}  // namespace swage::cuda
