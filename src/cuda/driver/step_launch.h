#pragma once

#include <span>
#include <variant>

#include "cuda/calls/library_kernel.h"
#include "cuda/driver/launch.h"

namespace swage::cuda {

// The launch of a kernel of ours, or of a library's.
class StepLaunch {
 public:
  StepLaunch(const runtime::Kernel& kernel, const LibraryCalls& calls)
      : launch_(choose(kernel, calls)) {}

  // Null for a library's. That cannot be patched, and the next launch must not start early: it
  // may be any number of nodes, of any kind.
  Launch* own() { return std::get_if<Launch>(&launch_); }

  // As those of Launch. A library's sizes are static.
  bool resize(const Sizes& sizes, bool follows) { return !own() || own()->resize(sizes, follows); }
  bool bind(std::span<void* const> addresses) {
    return std::visit([&](auto& launch) { return launch.bind(addresses); }, launch_);
  }
  void start(CUstream stream) {
    std::visit([&](auto& launch) { launch.start(stream); }, launch_);
  }

 private:
  using Either = std::variant<Launch, LibraryLaunch>;

  static Either choose(const runtime::Kernel& kernel, const LibraryCalls& calls) {
    if (const auto* ours = dynamic_cast<const CudaKernel*>(&kernel)) return Launch(*ours);
    return LibraryLaunch(dynamic_cast<const LibraryKernel&>(kernel), calls);
  }

  Either launch_;
};

}  // namespace swage::cuda
