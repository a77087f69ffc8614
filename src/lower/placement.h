#pragma once

#include <unordered_map>
#include <vector>

#include "lower/fusion.h"
#include "lower/layout.h"
#include "lower/schedule.h"

namespace swage::lower {

// Gives each stored value a view of a buffer. A value that is an output, or part of a
// concatenation, is written straight into its place there.
class Placement {
 public:
  Placement(const Graph& graph, const Fusion& fusion, const StoragePolicy& policy,
            std::vector<Buffer>& buffers);

  bool is_stored(const Node& node) const;
  const View& view_of(Value value);

  // Where a value must end up. It needs a copy unless `lies_in` that.
  const View& output_view(int port) const { return outputs_[port]; }
  View concat_part(const Use& part);
  bool lies_in(Value value, const View& place);

  View allocate(const Shape& shape, const Layout& layout, DType dtype);

  const Buffer& buffer(const View& view) const { return buffers_[view.buffer]; }

  // Whether `value` is all that its buffer holds.
  bool owns_buffer(Value value) const { return !hosts_.contains(value); }

 private:
  View add_buffer(Buffer buffer, const Shape& shape, const Layout& layout);
  View port_view(plan::Space space, int number, const Port& port);
  View choose_view(Value value);
  bool is_written(const Node& node) const;

  const Fusion& fusion_;
  StoragePolicy policy_;
  std::vector<Buffer>& buffers_;
  std::unordered_map<Value, Axes> orders_;
  std::unordered_map<Value, View> views_;
  std::unordered_map<Value, Use> hosts_;
  std::vector<View> outputs_;
};

}  // namespace swage::lower
