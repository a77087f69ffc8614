#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/device.h"

namespace swage::runtime {

// One allocation, divided into aligned parts.
class Block {
 public:
  enum class Kind : uint8_t { device, pinned };

  Block() = default;
  Block(Device& device, Kind kind, std::span<const size_t> bytes);

  std::span<void* const> parts() const { return parts_; }
  void* operator[](size_t part) const { return parts_[part]; }

 private:
  Memory memory_;
  std::vector<void*> parts_;
};

}  // namespace swage::runtime
