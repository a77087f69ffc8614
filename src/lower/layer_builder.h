#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lower/index_maps.h"
#include "lower/placement.h"
#include "lower/schedule.h"

namespace swage::lower {

// Writes one layer's expression. It pulls a value at symbolic coordinates through the nodes that
// make it, until it reaches values that are stored.
class LayerBuilder {
 public:
  explicit LayerBuilder(Placement& placement) : placement_(placement) {}

  // `operands` are those of a strided anchor.
  ScheduledLayer compute(Value root, const Group& group, const std::vector<View>& operands) &&;

  ScheduledLayer copy(Value value, const View& to) &&;

 private:
  Coordinates open_anchor(const Node& anchor, const std::vector<View>& operands);
  Coordinates open_window(const Shape& input, const Axes& axes);
  ScheduledLayer finish(int result, const View& to, const Coordinates& at);

  int pull(Value value, const Coordinates& at);
  int evaluate(const Node& node, const Coordinates& at);
  int constant(const Tensor& tensor);
  int pad(const Node& node, const Coordinates& at);
  int size_list(const Node& node, const Coordinates& at);
  int softmax(const Node& node);

  // The layer's own number for a buffer of the schedule.
  int use_buffer(int buffer);
  void credit(const Node& node);

  Placement& placement_;
  ScheduledLayer result_;
  ExprBuilder code_;
  const Node* root_ = nullptr;

  // The coordinates in the anchor's input, and in the input of each view between it and the root.
  std::unordered_map<const Node*, Coordinates> known_inputs_;
  std::map<std::pair<Value, std::string>, int> pulled_;
  std::unordered_set<std::string> credited_;
};

}  // namespace swage::lower
