#include "lower/joints.h"

#include <algorithm>
#include <optional>
#include <set>

#include "layer/buffer_uses.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace swage::lower {
namespace {

constexpr int kFurthestReader = 8;  // in launches
constexpr size_t kMostParts = 3;

bool is_product(const ScheduledLayer& entry) {
  return !entry.control && entry.measurable && entry.layer.anchor.is<op::Conv, op::MatMul>();
}

bool meet(const std::set<int>& a, const std::set<int>& b) {
  return std::ranges::any_of(a, [&](int buffer) { return b.contains(buffer); });
}

class Proposer {
 public:
  explicit Proposer(const Schedule& schedule)
      : schedule_(schedule), users_(schedule.buffers.size()) {
    for (const ScheduledLayer& entry : schedule.layers) {
      for (const int buffer : entry.buffers) ++users_[buffer];
      if (entry.control && entry.control->kind == plan::Control::Kind::jump)
        targets_.insert(entry.control->target);
      Uses& uses = uses_.emplace_back();
      if (entry.control) continue;
      for (const int buffer : buffers_read(entry.layer)) uses.reads.insert(entry.buffers[buffer]);
      for (const int buffer : buffers_written(entry.layer))
        uses.writes.insert(entry.buffers[buffer]);
    }
  }

  std::vector<Joint> run() const {
    std::vector<Joint> joints;
    for (int first = 0; first < std::ssize(schedule_.layers); ++first) {
      if (!is_product(schedule_.layers[first])) continue;
      std::vector<int> positions = {first};
      while (positions.size() < kMostParts) {
        const std::optional<int> reader = first_reader(positions.back());
        if (!reader) break;
        positions.push_back(*reader);
        if (may_join(positions)) joints.push_back(join(positions));
      }
      const std::optional<int> next = next_launch(first);
      if (next && is_product(schedule_.layers[*next]) && !depends(*next, first))
        joints.push_back(join({first, *next}));
    }
    return joints;
  }

 private:
  struct Uses {
    std::set<int> reads, writes;
  };

  // None where the host takes part, or a jump lands.
  std::optional<int> next_launch(int position) const {
    for (int next = position + 1; next < std::ssize(schedule_.layers) && !targets_.contains(next);
         ++next) {
      const ScheduledLayer& entry = schedule_.layers[next];
      if (entry.control || !(entry.measurable || entry.at_load)) break;
      if (!entry.at_load) return next;
    }
    return std::nullopt;
  }

  int result_of(int position) const {
    const ScheduledLayer& entry = schedule_.layers[position];
    return entry.buffers[entry.layer.store_buffer];
  }

  std::optional<int> first_reader(int position) const {
    std::optional<int> next = next_launch(position);
    for (int count = 0; next && count < kFurthestReader; ++count, next = next_launch(*next)) {
      if (uses_[*next].reads.contains(result_of(position))) return next;
    }
    return std::nullopt;
  }

  // Layers that write one buffer write different parts of it, but for the trips of a loop.
  bool depends(int later, int earlier) const {
    return meet(uses_[earlier].writes, uses_[later].reads) || overwrites(later, earlier) ||
           (!targets_.empty() && meet(uses_[earlier].writes, uses_[later].writes));
  }
  bool overwrites(int later, int earlier) const {
    return meet(uses_[earlier].reads, uses_[later].writes);
  }

  bool may_join(const std::vector<int>& positions) const {
    for (const int part : positions) {
      for (int later = part + 1; later <= positions.back(); ++later) {
        const bool is_part = std::ranges::count(positions, later) > 0;
        if (is_part ? overwrites(later, part) : depends(later, part)) return false;
      }
    }
    return true;
  }

  // Whether one part writes it, and nothing but the next reads it.
  bool is_internal(int buffer, const std::vector<int>& positions) const {
    if (schedule_.buffers[buffer].space != plan::Space::arena || users_[buffer] != 2) return false;
    for (size_t i = 0; i + 1 < positions.size(); ++i) {
      if (result_of(positions[i]) == buffer && uses_[positions[i + 1]].reads.contains(buffer))
        return !uses_[positions[i + 1]].writes.contains(buffer);
    }
    return false;
  }

  Joint join(const std::vector<int>& positions) const {
    const ScheduledLayer& first = schedule_.layers[positions.front()];
    ScheduledLayer entry = {.name = first.name, .precision = first.precision};
    std::vector<std::vector<int>> numbers;
    for (const int position : positions) {
      const ScheduledLayer& part = schedule_.layers[position];
      std::ranges::copy_if(part.sources, std::back_inserter(entry.sources),
                           [&](const std::string& source) {
                             return std::ranges::count(entry.sources, source) == 0;
                           });
      numbers.emplace_back();
      for (size_t i = 0; i < part.buffers.size(); ++i) {
        const auto number =
            std::ranges::find(entry.buffers, part.buffers[i]) - entry.buffers.begin();
        numbers.back().push_back(static_cast<int>(number));
        if (number < std::ssize(entry.buffers)) continue;
        entry.buffers.push_back(part.buffers[i]);
        entry.layer.buffers.push_back(part.layer.buffers[i]);
        entry.layer.buffers.back().internal = is_internal(part.buffers[i], positions);
      }
    }
    for (size_t i = 0; i < positions.size(); ++i) {
      const Layer& part = entry.layer.parts.emplace_back(
          with_buffers(schedule_.layers[positions[i]].layer, entry.layer.buffers, numbers[i]));
      if (!part.moments) entry.layer.shape = part.shape;
      entry.layer.store_buffer = part.store_buffer;
    }
    return {positions, std::move(entry)};
  }

  const Schedule& schedule_;
  std::vector<Uses> uses_;
  std::vector<int> users_;  // how many steps each buffer has
  std::set<int> targets_;
};

}  // namespace

std::vector<Joint> propose_joints(const Schedule& schedule) { return Proposer(schedule).run(); }

Schedule apply_joints(Schedule schedule, std::span<const Joint* const> joints) {
  std::vector<bool> is_gone(schedule.layers.size());
  for (const Joint* joint : joints) {
    for (const int position : joint->positions)
      is_gone[position] = position != joint->positions.back();
    const ScheduledLayer& entry = schedule.layers[joint->positions.back()] = joint->entry;
    for (size_t i = 0; i < entry.buffers.size(); ++i) {
      if (entry.layer.buffers[i].internal) schedule.buffers[entry.buffers[i]].size = 0;
    }
  }
  std::vector<ScheduledLayer> kept;
  std::vector<int> positions;
  for (size_t i = 0; i < schedule.layers.size(); ++i) {
    positions.push_back(static_cast<int>(kept.size()));
    if (!is_gone[i]) kept.push_back(std::move(schedule.layers[i]));
  }
  positions.push_back(static_cast<int>(kept.size()));
  for (ScheduledLayer& entry : kept) {
    if (entry.control && entry.control->kind == plan::Control::Kind::jump)
      entry.control->target = positions[entry.control->target];
  }
  schedule.layers = std::move(kept);
  return schedule;
}

}  // namespace swage::lower
