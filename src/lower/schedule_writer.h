#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "lower/layout.h"
#include "lower/schedule.h"

namespace swage::lower {

// The schedule that a graph and all of its bodies are written into.
class ScheduleWriter {
 public:
  explicit ScheduleWriter(const StoragePolicy& policy) : policy_(policy) {}

  const StoragePolicy& policy() const { return policy_; }
  const Buffer& buffer(int number) const { return schedule_.buffers[number]; }
  const Buffer& buffer(const View& view) const { return buffer(view.buffer); }

  View add_buffer(Buffer buffer, const Shape& shape, const Layout& layout);
  View allocate(const Shape& shape, const Layout& layout, DType dtype);

  // Row-major, and in that very type on every device.
  View allocate_plain(const Shape& shape, DType dtype);

  // Dense, and sized by a constant, so that it can be written before its shape is known.
  View allocate_largest(const Shape& shape, DType dtype);

  int status_word(const std::string& node);

  // Only a layer that `owns_buffer`, which nothing else writes, can move to load time.
  void add_layer(ScheduledLayer entry, bool owns_buffer);

  // Returns the step's position.
  int add_control(plan::Control control, const Node& node, std::vector<int> buffers = {});
  int position() const { return static_cast<int>(schedule_.layers.size()); }
  void point_here(int jump);

  // Gives the steps from `first` on the buffer `to` in place of `from`, if they are done with `to`
  // before they use `from`. Returns whether they were.
  bool merge_buffers(int first, int from, int to);

  // From now on the symbol has a value.
  void declare(const Symbol& symbol) { schedule_.symbols[symbol.name] = symbol.range; }

  // Checks, and removes from `pending`, the requirements whose symbols all have values by now.
  void require_known(std::vector<Requirement>& pending);

  Schedule finish() && { return std::move(schedule_); }

 private:
  StoragePolicy policy_;
  Schedule schedule_;
  std::map<std::string, int> status_words_;
  bool has_control_ = false;

  // Their `opt` values break a requirement, so no layer that uses them can be tried out.
  std::set<std::string> inconsistent_symbols_;
};

// A layer in the making: it numbers the buffers that it uses, and gathers its sources.
class LayerDraft {
 public:
  explicit LayerDraft(const ScheduleWriter& writer) : writer_(writer) {}

  Layer& layer() { return entry_.layer; }

  // The layer's own number for a buffer of the schedule.
  int use_buffer(int buffer);
  void set_anchor(const Op& op, const std::vector<View>& operands);
  void credit(const Node& node);

  // Stores `value`, an instruction of `code`, at coordinates `at` of `to`.
  void set_body(ExprBuilder& code, int value, const View& to, std::span<const Dim> at);

  ScheduledLayer finish(const View& result, std::string name) &&;

 private:
  const ScheduleWriter& writer_;
  ScheduledLayer entry_;
  std::unordered_set<std::string> credited_;
};

// What users call a layer or step that `node` leads.
std::string name_of(const Node& node);

}  // namespace swage::lower
