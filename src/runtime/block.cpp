#include "runtime/block.h"

#include "plan/alignment.h"

namespace swage::runtime {

Block::Block(Device& device, Kind kind, std::span<const size_t> bytes) {
  // Even an empty part at the end gets an address inside the allocation.
  size_t total = 1;
  for (const size_t size : bytes) total += plan::aligned(size);
  memory_ = kind == Kind::pinned ? device.allocate_pinned(total) : device.allocate(total);
  auto* next = static_cast<std::byte*>(memory_.get());
  for (const size_t size : bytes) {
    parts_.push_back(next);
    next += plan::aligned(size);
  }
}

}  // namespace swage::runtime
