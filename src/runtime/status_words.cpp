#include "runtime/status_words.h"

#include <fmt/core.h>

#include <algorithm>

#include "swage/error.h"

namespace swage::runtime {

StatusWords::StatusWords(const plan::Plan& plan, Device& device) : plan_(plan) {
  size_t count = 0;
  for (const plan::Buffer& buffer : plan.buffers) {
    if (buffer.space != plan::Space::status) continue;
    count = std::max(count, static_cast<size_t>(buffer.index) + 1);
  }
  if (count == 0) return;
  memory_ = device.allocate_pinned(count * sizeof(uint64_t));
  words_ = {static_cast<uint64_t*>(memory_.get()), count};
  clear();
}

void StatusWords::clear() { std::ranges::fill(words_, 0); }

void StatusWords::check() {
  if (words_.empty()) return;
  for (const plan::Buffer& buffer : plan_.buffers) {
    if (buffer.space != plan::Space::status || words_[buffer.index] == 0) continue;
    clear();
    throw InputError(
        {.where = fmt::format("node '{}'", buffer.node),
         .cause = "an index is out of range, so the outputs are not valid",
         .cure = "pass indices, lengths and regions that lie within what this node indexes"});
  }
}

}  // namespace swage::runtime
