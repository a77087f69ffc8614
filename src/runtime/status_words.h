#pragma once

#include <cstdint>
#include <span>

#include "plan/plan.h"
#include "runtime/device.h"

namespace swage::runtime {

// Where kernels report a bad index. The words lie in pinned memory, so reading them needs no copy.
class StatusWords {
 public:
  StatusWords(const plan::Plan& plan, Device& device);

  void* address(int index) const { return &words_[index]; }

  // Call these only while no kernel runs. `check` throws an InputError once for each fault.
  void clear();
  void check();

 private:
  const plan::Plan& plan_;
  Memory memory_;
  std::span<uint64_t> words_;
};

}  // namespace swage::runtime
