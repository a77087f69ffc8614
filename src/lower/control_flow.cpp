#include "lower/control_flow.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/branch.h"
#include "ops/cast.h"
#include "ops/loop.h"
#include "ops/read_sizes.h"
#include "ops/size_list.h"

namespace swage::lower {
namespace {

using Kind = plan::Control::Kind;

// The buffer of `place`, holding a dense tensor of `shape`.
View dense_in(const View& place, const Shape& shape) {
  View view = arrange(shape, row_major(static_cast<int>(shape.size()))).view;
  view.buffer = place.buffer;
  return view;
}

class ControlLowering {
 public:
  ControlLowering(Node& node, GraphLowering& graph)
      : node_(node), graph_(graph), writer_(graph.writer()), id_(writer_.position()) {}

  void read_sizes(const op::ReadSizes& op) {
    const View sizes = integers(node_.inputs[0].shape());
    graph_.copy(node_.inputs[0], sizes);
    read(op.symbols, sizes);
  }

  void branch(const op::Branch& op) {
    const std::vector<View> inputs = operands_from(1);
    const int to_else = jump_unless(condition_of(node_.inputs[0]));
    branch_body(op, *op.then_body, inputs);
    const int to_end = jump_unless(0);
    writer_.point_here(to_else);
    branch_body(op, *op.else_body, inputs);
    writer_.point_here(to_end);
  }

  void loop(const op::Loop& op) {
    const Symbol trip = own_symbol("trip", {0, 0, std::numeric_limits<int64_t>::max() / 2});
    const std::vector<View> captured = operands_from(op.carried);
    Assignment start = {{trip}, {0}};
    for (int i = 0; i < op.carried; ++i)
      start.match(op.varying, node_.types[i].shape, node_.inputs[i].shape());
    std::vector<int> carried_buffers;
    carried_buffers.reserve(op.carried);
    for (int i = 0; i < op.carried; ++i) carried_buffers.push_back(result(i).buffer);
    // A first value may be empty, and then no layer claims its buffer before the loop.
    assign(start, carried_buffers);
    for (int i = 0; i < op.carried; ++i) graph_.copy(node_.inputs[i], result(i));

    const int top = writer_.position();
    std::vector<int> exits;
    if (op.trips) exits.push_back(jump_unless(*op.trips - trip.dim()));
    if (op.count) {
      const View condition = integers({});
      copy(result(0), condition);
      exits.push_back(jump_unless(read_condition(condition)));
      // The stacked results have room for so many trips.
      if (std::ssize(node_.types) > op.carried) assign({{*op.count}, {trip.dim() + 1}});
    }
    assign({{op.counter}, {trip.dim()}});
    loop_body(op, captured, trip);
    writer_.add_control({.kind = Kind::jump, .values = {0}, .target = top}, node_);
    for (const int exit : exits) writer_.point_here(exit);
    if (op.count) assign({{*op.count}, {trip.dim()}});
  }

 private:
  struct Assignment {
    std::vector<Symbol> symbols;
    std::vector<Dim> values;

    // Where `pattern` has one of `wanted`, that takes the extent of `actual`.
    void match(const std::vector<Symbol>& wanted, const Shape& pattern, const Shape& actual) {
      for (size_t axis = 0; axis < pattern.size(); ++axis) {
        const auto symbol = std::ranges::find(wanted, pattern[axis], &Symbol::dim);
        if (symbol == wanted.end() || pattern[axis].is_constant()) continue;
        symbols.push_back(*symbol);
        values.push_back(actual[axis]);
      }
    }
  };

  void branch_body(const op::Branch& op, Graph& body, const std::vector<View>& inputs) {
    std::vector<std::optional<View>> outputs;
    Assignment extents;
    for (int i = 0; i < std::ssize(body.outputs); ++i) {
      const Shape& shape = body.outputs[i].value.shape();
      outputs.emplace_back(dense_in(result(i), shape));
      extents.match(op.symbols, node_.types[i].shape, shape);
    }
    GraphLowering::run(body, writer_, inputs, outputs);
    assign(extents);
  }

  // The next carried values go to buffers of their own first, unless the body is done with the
  // present ones by then.
  void loop_body(const op::Loop& op, const std::vector<View>& captured, const Symbol& trip) {
    Graph& body = *op.body;
    std::vector<View> inputs;
    std::vector<std::optional<View>> outputs;
    Assignment next = {{trip}, {trip.dim() + 1}};
    for (int i = 0; i < std::ssize(body.outputs); ++i) {
      const Value value = body.outputs[i].value;
      std::optional<View>& place = outputs.emplace_back();
      if (i >= op.carried) {
        place = dense_in(result(i), value.shape());
        place->offset = op.counter.dim() * product(value.shape());
        continue;
      }
      inputs.push_back(result(i));
      if (value == body.inputs[i].value) continue;
      // With room for the carried value at its largest too, since it is read back in that shape.
      const Dim room = std::max(product(value.shape()).max(), product(node_.types[i].shape).max());
      place = dense_in(writer_.allocate_largest({room}, value.dtype()), value.shape());
      next.match(op.varying, node_.types[i].shape, value.shape());
    }
    inputs.insert(inputs.end(), captured.begin(), captured.end());
    const int first = writer_.position();
    GraphLowering::run(body, writer_, inputs, outputs);
    assign(next);
    for (int i = 0; i < op.carried; ++i) {
      const std::optional<View>& place = outputs[i];
      if (!place || writer_.merge_buffers(first, place->buffer, result(i).buffer)) continue;
      copy(dense_in(*place, node_.types[i].shape), result(i));
    }
  }

  View result(int index) { return graph_.view_of(node_.value(index)); }
  View integers(const Shape& shape) { return writer_.allocate_largest(shape, DType::i64); }

  std::vector<View> operands_from(int first) {
    std::vector<View> views;
    for (int i = first; i < std::ssize(node_.inputs); ++i)
      views.push_back(graph_.operand({&node_, i}));
    return views;
  }

  void copy(const View& from, const View& to) {
    LayerDraft draft(writer_);
    draft.credit(node_);
    draft.layer().shape = from.shape;
    const std::vector<Dim> at = coordinates_of(from.shape);
    ExprBuilder code;
    draft.set_body(
        code,
        code.load(draft.use_buffer(from.buffer), writer_.buffer(from).dtype, from.address(at)), to,
        at);
    writer_.add_layer(std::move(draft).finish(to, "copy of " + name_of(node_)), false);
  }

  Symbol own_symbol(std::string_view role, Range range) const {
    return {fmt::format("{} of {} at step {}", role, name_of(node_), id_), range};
  }

  // The host need not wait for a condition that follows from sizes.
  Dim condition_of(Value value) {
    const Node& source = value.node->op.is<op::Cast>() ? *value.node->inputs[0].node : *value.node;
    if (const auto* list = source.op.as<op::SizeList>(); list && list->values.front().min() >= 0) {
      return list->values.front();
    }
    const View condition = integers({});
    graph_.copy(value, condition);
    return read_condition(condition);
  }

  Dim read_condition(const View& condition) {
    const Symbol symbol = own_symbol("condition", {0, 1, 1});
    read({symbol}, condition);
    return symbol.dim();
  }

  void read(const std::vector<Symbol>& symbols, const View& sizes) {
    if (!symbols.empty())
      writer_.add_control({.kind = Kind::read, .symbols = declare(symbols)}, node_, {sizes.buffer});
  }

  void assign(const Assignment& assignment, std::vector<int> claimed_buffers = {}) {
    if (assignment.symbols.empty()) return;
    writer_.add_control(
        {.kind = Kind::assign, .symbols = declare(assignment.symbols), .values = assignment.values},
        node_, std::move(claimed_buffers));
  }

  int jump_unless(const Dim& positive) {
    return writer_.add_control({.kind = Kind::jump, .values = {positive}}, node_);
  }

  std::vector<std::string> declare(const std::vector<Symbol>& symbols) {
    std::vector<std::string> names;
    for (const Symbol& symbol : symbols) {
      writer_.declare(symbol);
      names.push_back(symbol.name);
    }
    return names;
  }

  Node& node_;
  GraphLowering& graph_;
  ScheduleWriter& writer_;
  int id_;
};

}  // namespace

void lower_control(Node& node, GraphLowering& graph) {
  ControlLowering lowering(node, graph);
  if (const auto* sizes = node.op.as<op::ReadSizes>()) lowering.read_sizes(*sizes);
  if (const auto* branch = node.op.as<op::Branch>()) lowering.branch(*branch);
  if (const auto* loop = node.op.as<op::Loop>()) lowering.loop(*loop);
}

}  // namespace swage::lower
