#include "lower/lower.h"

#include <algorithm>

#include "base/check.h"
#include "layer/symbols.h"
#include "lower/layer_builder.h"
#include "lower/space_to_depth.h"
#include "ops/concat.h"

namespace swage::lower {
namespace {

class Lowering {
 public:
  Lowering(const Graph& graph, const StoragePolicy& policy)
      : policy_(policy),
        fusion_(plan_fusion(graph)),
        placement_(graph, fusion_, policy, schedule_.buffers) {
    for (const auto& node : graph.nodes) {
      located([&] { return describe(*node); }, [&] { lower_node(*node); });
    }
    for (int port = 0; port < std::ssize(graph.outputs); ++port) {
      ensure_in(graph.outputs[port].value, placement_.output_view(port));
    }
  }

  Schedule take() { return std::move(schedule_); }

 private:
  void lower_node(Node& node) {
    if (node.op.is<op::Concat>()) {
      for (int i = 0; i < std::ssize(node.inputs); ++i) {
        ensure_in(node.inputs[i], placement_.concat_part({&node, i}));
      }
    } else if (fusion_.is_root(node)) {
      const Group& group = fusion_.groups.at(&node);
      std::vector<View> operands;
      if (group.anchor && is_strided_anchor(*group.anchor)) {
        for (int i = 0; i < std::ssize(group.anchor->inputs); ++i) {
          operands.push_back(operand({group.anchor, i}));
        }
      }
      emit(LayerBuilder(placement_).compute(node.value(), group, operands),
           placement_.owns_buffer(node.value()));
    }
  }

  void ensure_in(Value value, const View& place) {
    if (!placement_.lies_in(value, place)) emit(LayerBuilder(placement_).copy(value, place), false);
  }

  // The operand where it lies if its tactics can read it there, and otherwise a copy.
  View operand(const Use& use) {
    const Value value = use.node->inputs[use.input];
    const OperandNeeds needs(use, policy_);
    if (const std::optional<View> view = find_view(value)) {
      const Buffer& buffer = placement_.buffer(*view);
      const bool usable =
          policy_.narrow_floats || size_of(buffer.dtype) > 2 || !is_float(buffer.dtype);
      if (usable && needs.accepts(*view, buffer.rounded_to, buffer.is_constant())) return *view;
    }
    const Layout& layout = needs.layout();
    const auto [copy, is_new] =
        copies_.try_emplace({value, layout.order, layout.pitch_multiple, needs.dtype()});
    if (is_new) {
      copy->second = placement_.allocate(value.shape(), layout, needs.dtype());
      emit(LayerBuilder(placement_).copy(value, copy->second), true);
    }
    return copy->second;
  }

  // Folds the views between `value` and the stored value below it into strides.
  std::optional<View> find_view(Value value) {
    const Shape& shape = value.shape();
    Coordinates at = coordinates_of(shape);
    for (; !placement_.is_stored(*value.node); value = value.node->inputs[0]) {
      at = input_coordinates(*value.node, at);
    }
    const View& stored = placement_.view_of(value);
    return as_view(stored.buffer, stored.address(at), shape);
  }

  void emit(ScheduledLayer entry, bool owns_buffer) {
    Layer& layer = entry.layer;
    if (product(layer.shape) == 0 || (layer.stores_window && product(layer.window) == 0)) return;
    Buffer& result = schedule_.buffers[entry.buffers[layer.store_buffer]];
    const bool reads_only_constants =
        std::ranges::count(layer.buffers, false, &BufferUse::constant) == 1;
    entry.at_load = owns_buffer && result.space == plan::Space::arena && reads_only_constants &&
                    symbols_of(layer).empty();
    if (entry.at_load) result.space = plan::Space::packed;
    schedule_.layers.push_back(std::move(entry));
  }

  StoragePolicy policy_;
  Schedule schedule_;
  Fusion fusion_;
  Placement placement_;
  std::map<std::tuple<Value, Axes, int64_t, DType>, View> copies_;
};

}  // namespace

Schedule lower_graph(Graph& graph, const StoragePolicy& policy) {
  if (policy.aligned_operands) widen_narrow_convolutions(graph);
  graph.remove_dead_nodes();
  return Lowering(graph, policy).take();
}

}  // namespace swage::lower
