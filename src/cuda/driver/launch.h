#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cuda/driver/kernel.h"
#include "cuda/driver/tensor_map.h"

namespace swage::cuda {

// How a kernel can help its neighbours in a chain. kernels/common.cuh has the same struct.
struct Hints {
  // To be fetched into L2 for a later kernel.
  const void* later_weights = nullptr;
  uint32_t later_bytes = 0;

  // Whether to start at the last tile, whose input the kernel before has just left in L2.
  uint32_t backwards = 0;
};

// A kernel with its arguments. The kernel must outlive it, and its context must be current in each
// call.
class Launch {
 public:
  explicit Launch(const CudaKernel& kernel);
  Launch(Launch&&) = default;
  Launch& operator=(Launch&&) = default;

  // `later` may be null, and must outlive it otherwise.
  void give_hints(const CudaKernel* later, bool backwards);

  // Returns whether there is anything to launch; `bind` comes next. Only a launch that `follows`
  // one of ours may start early: the caller's work before an `enqueue` may still be writing what
  // we take for constants.
  bool resize(const Sizes& sizes, bool follows);

  // Takes its buffers from those of the plan. Returns whether any of them moved.
  bool bind(std::span<void* const> addresses);

  void start(CUstream stream);

  // Adds the node that capturing `start` would. `previous` is null for the first.
  CUgraphNode append_to(CUgraph graph, CUgraphNode previous);

  // Gives the current arguments to its node in a graph.
  void patch(CUgraphExec graph, CUgraphNode node);

 private:
  CUDA_KERNEL_NODE_PARAMS_v2 node_parameters();
  void check_launch(CUresult result) const;

  const CudaKernel* kernel_;
  unsigned blocks_ = 0;
  bool early_ = false;
  std::vector<TensorMapLayout> layouts_;
  std::vector<void*> mapped_;  // the buffer in each map; null where it is out of date
  std::vector<CUtensorMap> maps_;
  std::vector<void*> pointers_;
  std::vector<int64_t> sizes_;
  std::unique_ptr<Hints> hints_ = std::make_unique<Hints>();
  std::vector<void*> parameters_;  // points into the four above
  int later_weights_ = 0;          // among the plan's buffers
};

}  // namespace swage::cuda
