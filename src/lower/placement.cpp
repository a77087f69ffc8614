#include "lower/placement.h"

#include <algorithm>
#include <ranges>

#include "base/element.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/input.h"

namespace swage::lower {

Placement::Placement(const Graph& graph, const Fusion& fusion, const StoragePolicy& policy,
                     std::vector<Buffer>& buffers)
    : fusion_(fusion), policy_(policy), buffers_(buffers), orders_(natural_orders(graph)) {
  for (int i = 0; i < std::ssize(graph.inputs); ++i) {
    views_[graph.inputs[i].value] = port_view(plan::Space::input, i, graph.inputs[i]);
  }
  for (int i = 0; i < std::ssize(graph.outputs); ++i) {
    const Port& port = graph.outputs[i];
    outputs_.push_back(port_view(plan::Space::output, i, port));
    if (is_written(*port.value.node)) views_.try_emplace(port.value, outputs_.back());
  }
  // From the end, so that a concatenation has its place before its parts ask for theirs.
  for (const auto& node : graph.nodes | std::views::reverse) {
    if (!node->op.is<op::Concat>()) continue;
    const DType dtype = buffer(view_of(node->value())).rounded_to;
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      const Value part = node->inputs[i];
      const bool loses_range =
          size_of(dtype) < size_of(stored_type(part.dtype(), part.node->precision)) &&
          fusion_.use_counts.at(part) > 1;
      if (!is_written(*part.node) || loses_range || views_.contains(part)) continue;
      hosts_[part] = {node.get(), i};
      views_[part] = concat_part({node.get(), i});
    }
  }
}

bool Placement::is_written(const Node& node) const {
  return fusion_.is_root(node) || node.op.is<op::Concat>();
}

bool Placement::is_stored(const Node& node) const {
  return is_written(node) || node.op.is<op::Input, op::Constant>();
}

const View& Placement::view_of(Value value) {
  const auto found = views_.find(value);
  return found != views_.end() ? found->second : views_[value] = choose_view(value);
}

View Placement::concat_part(const Use& part) {
  const int axis = part.node->op.as<op::Concat>()->axis;
  View view = view_of(const_cast<Node*>(part.node)->value());
  for (int i = 0; i < part.input; ++i) {
    view.offset += part.node->inputs[i].shape()[axis] * view.strides[axis];
  }
  view.shape = part.node->inputs[part.input].shape();
  return view;
}

bool Placement::lies_in(Value value, const View& place) {
  if (!is_written(*value.node)) return false;
  const View& view = view_of(value);
  return view.buffer == place.buffer && view.offset == place.offset;
}

View Placement::allocate(const Shape& shape, const Layout& layout, DType dtype) {
  return add_buffer(
      {.dtype = policy_.narrow_floats ? dtype : compute_type(dtype), .rounded_to = dtype}, shape,
      layout);
}

View Placement::add_buffer(Buffer buffer, const Shape& shape, const Layout& layout) {
  auto [view, size] = arrange(shape, layout);
  view.buffer = static_cast<int>(buffers_.size());
  buffer.size = size;
  buffers_.push_back(std::move(buffer));
  return view;
}

View Placement::port_view(plan::Space space, int number, const Port& port) {
  const auto& [dtype, shape] = port.value.type();
  const int rank = port.value.rank();
  return add_buffer({.space = space, .port = number, .dtype = dtype, .rounded_to = dtype}, shape,
                    port.channels_last ? channels_last(rank) : row_major(rank));
}

View Placement::choose_view(Value value) {
  const auto& [dtype, shape] = value.type();
  if (const auto* constant = value.node->op.as<op::Constant>()) {
    return add_buffer({.space = plan::Space::weight,
                       .weight = constant->value,
                       .dtype = dtype,
                       .rounded_to = dtype},
                      shape, row_major(value.rank()));
  }
  std::vector<OperandNeeds> needs;
  if (const auto uses = fusion_.memory_uses.find(value); uses != fusion_.memory_uses.end()) {
    for (const Use& use : uses->second) {
      if (!use.node->op.is<op::Concat>()) needs.emplace_back(use, policy_);
    }
  }
  const DType own_type = stored_type(dtype, value.node->precision);
  if (needs.empty()) return allocate(shape, {orders_.at(value)}, own_type);

  const OperandNeeds& strictest = *std::ranges::max_element(
      needs, {}, [](const OperandNeeds& need) { return need.layout().pitch_multiple; });
  const bool all_agree = std::ranges::count(needs, strictest.dtype(), &OperandNeeds::dtype) ==
                         fusion_.use_counts.at(value);
  return allocate(shape, strictest.layout(), all_agree ? strictest.dtype() : own_type);
}

}  // namespace swage::lower
