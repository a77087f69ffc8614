#include "build/arena.h"

#include <algorithm>
#include <numeric>

#include "plan/plan.h"

namespace swage {

void keep_through_loop(std::vector<Lifetime>& buffers, int first, int last) {
  for (Lifetime& buffer : buffers) {
    const bool meets = buffer.first <= last && buffer.last >= first;
    if (meets && (buffer.first < first || buffer.last > last)) {
      buffer = {buffer.bytes, std::min(buffer.first, first), std::max(buffer.last, last)};
    }
  }
}

// Largest first, each at the lowest offset that is free for its whole life.
ArenaLayout place_in_arena(const std::vector<Lifetime>& buffers) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return buffers[i].bytes; });

  // Placed buffers are listed by stretches of steps, so that each looks only at its neighbours.
  constexpr int kStretch = 32;
  int last_step = 0;
  for (const Lifetime& buffer : buffers) last_step = std::max(last_step, buffer.last);
  std::vector<std::vector<size_t>> placed(last_step / kStretch + 1);

  ArenaLayout layout = {std::vector<int64_t>(buffers.size())};
  const auto room = [&](size_t i) {
    return (std::max<int64_t>(buffers[i].bytes, 1) + plan::kAlignment - 1) / plan::kAlignment *
           plan::kAlignment;
  };
  for (const size_t i : order) {
    std::vector<std::pair<int64_t, int64_t>> taken;
    for (int stretch = buffers[i].first / kStretch; stretch <= buffers[i].last / kStretch;
         ++stretch) {
      for (const size_t other : placed[stretch]) {
        if (buffers[other].last < buffers[i].first || buffers[other].first > buffers[i].last)
          continue;
        taken.emplace_back(layout.offsets[other], layout.offsets[other] + room(other));
      }
    }
    std::ranges::sort(taken);
    int64_t offset = 0;
    for (const auto& [begin, end] : taken) {
      if (offset + room(i) <= begin) break;
      offset = std::max(offset, end);
    }
    layout.offsets[i] = offset;
    for (int stretch = buffers[i].first / kStretch; stretch <= buffers[i].last / kStretch;
         ++stretch) {
      placed[stretch].push_back(i);
    }
    layout.bytes = std::max(layout.bytes, offset + room(i));
  }
  return layout;
}

}  // namespace swage
