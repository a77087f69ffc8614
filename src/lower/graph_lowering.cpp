#include "lower/graph_lowering.h"

#include "base/check.h"
#include "lower/branch_order.h"
#include "lower/concat_rewrites.h"
#include "lower/control_flow.h"
#include "lower/conv_rewrites.h"
#include "lower/layer_builder.h"
#include "lower/narrow_products.h"
#include "lower/quantized_twins.h"
#include "ops/concat.h"
#include "ops/plugin_call.h"
#include "ops/standalone.h"

namespace swage::lower {

void GraphLowering::run(Graph& graph, ScheduleWriter& writer, const std::vector<View>& inputs,
                        const std::vector<std::optional<View>>& outputs,
                        const NodeObserver& observe) {
  widen_narrow_products(graph, writer.policy());
  if (writer.policy().aligned_operands) restate_convolutions(graph);
  recognise_rolls(graph);
  graph.remove_dead_nodes();
  apply_before_concatenations(graph);
  graph.remove_dead_nodes();
  order_joined_branches(graph);
  GraphLowering lowering(graph, writer, inputs, outputs);

  std::vector<Requirement> pending;
  pending.reserve(graph.requirements.size());
  for (const auto& [key, requirement] : graph.requirements) pending.push_back(requirement);
  writer.require_known(pending);
  for (const auto& node : graph.nodes) {
    located([&] { return describe(*node); }, [&] { lowering.lower_node(*node); });
    if (is_control(*node)) writer.require_known(pending);
    if (observe) observe(lowering, *node);
  }
  SWAGE_ASSERT(pending.empty());
  for (size_t port = 0; port < outputs.size(); ++port) {
    if (const std::optional<View>& place = outputs[port])
      lowering.ensure_in(graph.outputs[port].value, *place);
  }
}

GraphLowering::GraphLowering(const Graph& graph, ScheduleWriter& writer,
                             const std::vector<View>& inputs,
                             const std::vector<std::optional<View>>& outputs)
    : writer_(writer),
      fusion_(plan_fusion(graph, writer.policy().fuses_attention)),
      placement_(graph, fusion_, writer, inputs, outputs) {
  if (writer.policy().stores_twice) twins_ = find_quantized_twins(graph, fusion_, placement_);
}

void GraphLowering::lower_node(Node& node) {
  if (node.op.is<op::Concat>()) {
    const std::vector<View> parts = placement_.concat_parts(node);
    for (size_t i = 0; i < parts.size(); ++i) ensure_in(node.inputs[i], parts[i]);
  } else if (is_control(node)) {
    lower_control(node, *this);
  } else if (op::is_standalone(node.op)) {
    lower_standalone(node);
  } else if (node.op.is<op::CallPlugin>()) {
    lower_plugin(node);
  } else if (fusion_.is_root(node) && !stored_twins_.contains(&node)) {
    const Group& group = fusion_.groups.at(&node);
    const Value twin = twins_.contains(&node) ? twins_.at(&node) : Value();
    if (twin) stored_twins_.insert(twin.node);
    writer_.add_layer(LayerBuilder(*this, placement_).compute(node.value(), group, twin),
                      placement_.owns_buffer(node.value()));
  }
}

void GraphLowering::lower_standalone(Node& node) {
  LayerDraft draft(writer_);
  draft.credit(node);
  Layer& layer = draft.layer();
  draft.set_anchor(node.op, operands(node));
  layer.shape = node.types[0].shape;
  Types types;
  for (const Value& input : node.inputs) types.push_back(input.type());
  if (const Dim bytes = op::scratch_bytes(node.op, types); bytes != 0) {
    layer.scratch_buffer =
        draft.use_buffer(writer_.allocate({bytes}, row_major(1), DType::u8).buffer);
  }
  writer_.add_layer(std::move(draft).finish(view_of(node.value()), name_of(node)), true);
}

void GraphLowering::lower_plugin(Node& node) {
  const PluginUse& use = node.op.as<op::CallPlugin>()->use;
  std::vector<int> buffers;
  for (const View& view : operands(node)) buffers.push_back(view.buffer);
  for (int i = 0; i < std::ssize(node.types); ++i) buffers.push_back(view_of(node.value(i)).buffer);
  buffers.push_back(writer_.allocate_plain({use.workspace_bytes}, DType::u8).buffer);
  writer_.add_control({.kind = plan::Control::Kind::call, .plugin = use}, node, std::move(buffers));
}

void GraphLowering::copy(Value value, const View& to) {
  writer_.add_layer(LayerBuilder(*this, placement_).copy(value, to), false);
}

void GraphLowering::ensure_in(Value value, const View& place) {
  if (!placement_.lies_in(value, place)) copy(value, place);
}

std::vector<View> GraphLowering::operands(const Node& node) {
  std::vector<View> views;
  views.reserve(node.inputs.size());
  for (int i = 0; i < std::ssize(node.inputs); ++i) views.push_back(operand({&node, i}));
  return views;
}

View GraphLowering::operand(const Use& use) {
  const Value value = use.node->inputs[use.input];
  const OperandNeeds needs(use, writer_.policy());
  if (const std::optional<View> view = find_view(value);
      view && needs.accepts(*view, writer_.buffer(*view))) {
    return *view;
  }
  const Layout& layout = needs.layout();
  const bool is_plain = use.node->op.is<op::CallPlugin>();
  const auto [copy, is_new] =
      copies_.try_emplace({value, layout.order, layout.pitch_multiple, needs.dtype(), is_plain});
  if (is_new) {
    copy->second = is_plain ? writer_.allocate_plain(value.shape(), needs.dtype())
                            : writer_.allocate(value.shape(), layout, needs.dtype());
    writer_.add_layer(LayerBuilder(*this, placement_).copy(value, copy->second), true);
  }
  return copy->second;
}

// Folds the views between `value` and the stored value below it into strides.
std::optional<View> GraphLowering::find_view(Value value) {
  const Shape& shape = value.shape();
  Coordinates at = coordinates_of(shape);
  for (; !placement_.is_stored(*value.node); value = value.node->inputs[0]) {
    at = input_coordinates(*value.node, at);
  }
  const View& stored = view_of(value);
  return as_view(stored.buffer, stored.address(at), shape);
}

}  // namespace swage::lower
