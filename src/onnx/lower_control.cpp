// If, Loop and Scan.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "onnx/repeat.h"
#include "onnx/scope.h"
#include "ops/branch.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

using Values = std::vector<Value>;

const GraphProto& checked_graph(const Call& call, std::string_view name, int inputs, int outputs) {
  const GraphProto& graph = call.graph(name);
  const auto expect = [&](std::string_view what, int64_t actual, int wanted) {
    if (actual == wanted) return;
    throw_invalid(fmt::format("its {} has {} {}, but must have {}", name, actual, what, wanted));
  };
  expect("inputs", std::ssize(free_inputs(graph)), inputs);
  expect("outputs", std::ssize(graph.outputs), outputs);
  return graph;
}

Value checked_scalar(Builder& b, Value value, DType dtype, std::string_view what) {
  if (value.dtype() != dtype) {
    throw_invalid(fmt::format("its {} is {}, but must be {}", what, to_string(value.type()),
                              to_string(dtype)));
  }
  b.require_equal(product(value.shape()), 1, fmt::format("the size of its {} and 1", what));
  return b.reshape(value, {});
}

Values inputs_between(const Call& call, int first, int last) {
  Values values;
  for (int index = first; index < last; ++index) values.push_back(call.input(index));
  return values;
}

Values joined_values(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Those after the first `carried` are stacked.
Trip split_outputs(std::span<const Value> outputs, int carried) {
  return {{outputs.begin(), outputs.begin() + carried}, {outputs.begin() + carried, outputs.end()}};
}

Value set_outputs(Call& call, const Values& outputs) {
  for (int i = 1; i < std::ssize(outputs); ++i) call.set_output(i, outputs[i]);
  return outputs.empty() ? Value{} : outputs.front();
}

// The shape that stands for both, with a new symbol wherever they differ.
Shape either_shape(Builder& b, op::Branch& branch, size_t output, Value first, Value second) {
  const std::string clash = fmt::format("output {} is {} in one branch, and {} in the other",
                                        output, to_string(first.type()), to_string(second.type()));
  if (first.dtype() != second.dtype()) throw_invalid(clash);
  if (first.rank() != second.rank()) {
    throw UnsupportedError({.cause = clash,
                            .cure = "give both as many axes; or, if the condition follows from "
                                    "shapes, build for ranges within which it does not change"});
  }
  Shape shape = first.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim one = shape[axis];
    const Dim& other = second.shape()[axis];
    if (one == other) continue;
    Range range = {std::max<int64_t>(std::min(one.min(), other.min()), 0)};
    // A symbol with a range of one value would be a constant.
    range.max = std::max({one.max(), other.max(), range.min + 1});
    range.opt = std::clamp(std::max(one.opt(), other.opt()), range.min, range.max);
    branch.symbols.push_back(
        b.new_symbol(fmt::format("axis {} of output {}", axis, output), range));
    shape[axis] = branch.symbols.back().dim();
  }
  return shape;
}

Value if_else(Call& call) {
  Builder& b = call.builder();
  Scope& scope = call.scope();
  const GraphProto& then_graph = checked_graph(call, "then_branch", 0, call.output_count());
  const GraphProto& else_graph = checked_graph(call, "else_branch", 0, call.output_count());
  const Value condition = checked_scalar(b, call.input(0), DType::boolean, "condition");
  if (const auto known = known_sizes(condition);
      known && known->front().min() == known->front().max()) {
    Frame frame(scope.frame(), Frame::Kind::inlined);
    const GraphProto& taken = known->front().min() != 0 ? then_graph : else_graph;
    return set_outputs(call, scope.lower_graph(taken, frame, {}));
  }

  Frame then_frame(scope.frame(), Frame::Kind::body);
  Frame else_frame(scope.frame(), Frame::Kind::body);
  const Values then_outputs = scope.lower_graph(then_graph, then_frame, {});
  const Values else_outputs = scope.lower_graph(else_graph, else_frame, {});
  op::Branch branch = {then_frame.body(), else_frame.body()};
  for (size_t i = 0; i < then_outputs.size(); ++i) {
    branch.then_body->add_output(fmt::format("output{}", i), then_outputs[i]);
    branch.else_body->add_output(fmt::format("output{}", i), else_outputs[i]);
    branch.shapes.push_back(either_shape(b, branch, i, then_outputs[i], else_outputs[i]));
  }
  Values captured;
  for (Frame* frame : {&then_frame, &else_frame}) frame->finish(captured);
  for (Frame* frame : {&then_frame, &else_frame}) frame->take_inputs(captured);
  Node& node = b.graph().add_node(branch, joined_values({condition}, captured), {b.source()});
  Values outputs;
  for (int i = 0; i < std::ssize(node.types); ++i) outputs.push_back(node.value(i));
  return set_outputs(call, outputs);
}

// Some exporters declare the number of the trip, or the condition, as a vector of one element.
Value as_declared(Builder& b, Value scalar, const ValueInfo& declared) {
  return declared.shape && declared.shape->size() == 1 ? b.reshape(scalar, {1}) : scalar;
}

Value loop(Call& call) {
  Builder& outer = call.builder();
  Repetition repetition = {.carried = inputs_between(call, 2, call.input_count())};
  const auto carried = static_cast<int>(repetition.carried.size());
  const GraphProto& body =
      checked_graph(call, "body", 2 + carried, 1 + std::max(call.output_count(), carried));
  if (call.has_input(0)) {
    repetition.limit = checked_scalar(outer, call.input(0), DType::i64, "trip count");
  }
  if (call.has_input(1)) {
    repetition.condition = checked_scalar(outer, call.input(1), DType::boolean, "condition");
  }
  const std::vector<ValueInfo> declared = free_inputs(body);
  const auto step = [&](Frame& frame, const Dim& number, const Values& state) {
    Builder& b = frame.builder();
    // No trip is made on which the condition is false.
    const Values first = {as_declared(b, b.sizes({}, {number}), declared[0]),
                          as_declared(b, b.scalar(DType::boolean, 1), declared[1])};
    const Values outputs = call.scope().lower_graph(body, frame, joined_values(first, state));
    Trip trip = split_outputs(std::span(outputs).subspan(1), carried);
    trip.condition = checked_scalar(b, outputs[0], DType::boolean, "body's condition");
    return trip;
  };
  const Trip all = repeat(call.scope().frame(), repetition, step);
  return set_outputs(call, joined_values(all.carried, all.stacked));
}

// An attribute with a value for each of `count` tensors, and 0 by default.
Ints for_each_tensor(const Call& call, std::string_view name, int count) {
  if (!call.has(name)) return Ints(count);
  const Ints& values = call.integers(name);
  if (std::ssize(values) == count) return values;
  throw_invalid(
      fmt::format("its attribute '{}' has {} values, but takes {}", name, values.size(), count));
}

Value move_axis(Builder& b, Value x, int64_t from, int64_t to) {
  const int source = checked_axis(from, x.rank());
  Axes perm;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != source) perm.push_back(axis);
  }
  perm.insert(perm.begin() + checked_axis(to, x.rank()), source);
  return b.transpose(x, std::move(perm));
}

// One pass over the first axis of some sequences.
struct Scanning {
  const GraphProto& body;
  Values states;
  Values sequences;
  Ints backwards;

  // An i64 scalar. From there on the states stay, and zeros are stacked.
  Value length = {};
};

Dim common_length(Builder& b, const Values& tensors, std::string_view what) {
  const Dim length = tensors.front().shape()[checked_axis(0, tensors.front().rank())];
  for (const Value& each : tensors) {
    b.require_equal(each.shape()[checked_axis(0, each.rank())], length, what);
  }
  return length;
}

Trip scan_sequences(Scope& scope, Frame& outer, const Scanning& scanning) {
  const Dim steps =
      common_length(outer.builder(), scanning.sequences, "the lengths of two scanned inputs");
  const auto step = [&](Frame& frame, const Dim& number, const Values& states) {
    Builder& b = frame.builder();
    const Wire position = b.sizes({}, {number});
    const Wire length = scanning.length ? frame.capture(scanning.length) : b.sizes({}, {steps});
    Values inputs = states;
    for (size_t i = 0; i < scanning.sequences.size(); ++i) {
      const Wire index = scanning.backwards[i] != 0 ? length - position - 1 : position;
      inputs.push_back(b.take(indexable(frame.capture(scanning.sequences[i]), 0), 0, index));
    }
    Trip trip = split_outputs(scope.lower_graph(scanning.body, frame, inputs),
                              static_cast<int>(states.size()));
    if (!scanning.length) return trip;
    const Wire is_live = b.less(position, length);
    for (size_t i = 0; i < states.size(); ++i) {
      trip.carried[i] = b.select(is_live, trip.carried[i], states[i]);
    }
    for (Value& value : trip.stacked) value = where(is_live, b.wire(value), 0);
    return trip;
  };
  return repeat(outer, {.limit = outer.builder().sizes({}, {steps}), .carried = scanning.states},
                step);
}

Scanning read_scan(const Call& call, int first_input, std::string_view directions) {
  const int inputs = call.input_count() - first_input;
  const auto sequences = static_cast<int>(count_attribute(call, "num_scan_inputs"));
  if (sequences > inputs) {
    throw_invalid(
        fmt::format("its num_scan_inputs is {}, but it has {} inputs", sequences, inputs));
  }
  const int first_sequence = call.input_count() - sequences;
  return {checked_graph(call, "body", inputs, std::max(call.output_count(), inputs - sequences)),
          inputs_between(call, first_input, first_sequence),
          inputs_between(call, first_sequence, call.input_count()),
          for_each_tensor(call, directions, sequences)};
}

// In opset 8, all tensors have a batch axis in front, and each entry may have its own length.
Value scan_batch(Call& call) {
  Builder& outer = call.builder();
  const Scanning all = read_scan(call, 1, "directions");
  Values tensors = joined_values(all.sequences, all.states);
  Value lengths;
  if (call.has_input(0)) {
    const Value sequence = all.sequences.front();
    lengths = checked_lengths(input_of_rank(call, 0, 1),
                              sequence.shape()[checked_axis(1, sequence.rank())]);
    tensors.push_back(lengths);
  }
  const Dim batch = common_length(outer, tensors, "the batch sizes of two inputs");
  const auto step = [&](Frame& frame, const Dim& number, const Values&) {
    Builder& b = frame.builder();
    const auto pick = [&](Value& value) {
      value = b.take(indexable(frame.capture(value), 0), 0, b.sizes({}, {number}));
    };
    Scanning one = all;
    one.length = lengths;
    std::ranges::for_each(one.states, pick);
    std::ranges::for_each(one.sequences, pick);
    if (lengths) pick(one.length);
    const Trip results = scan_sequences(call.scope(), frame, one);
    return Trip{.stacked = joined_values(results.carried, results.stacked)};
  };
  return set_outputs(
      call, repeat(call.scope().frame(), {.limit = outer.sizes({}, {batch})}, step).stacked);
}

Value scan(Call& call) {
  if (call.opset() == 8) return scan_batch(call);
  Builder& b = call.builder();
  Scanning scanning = read_scan(call, 0, "scan_input_directions");
  const auto inputs = static_cast<int>(scanning.sequences.size());
  const Ints input_axes = for_each_tensor(call, "scan_input_axes", inputs);
  for (int i = 0; i < inputs; ++i) {
    scanning.sequences[i] = move_axis(b, scanning.sequences[i], input_axes[i], 0);
  }
  Trip all = scan_sequences(call.scope(), call.scope().frame(), scanning);
  const auto outputs = static_cast<int>(all.stacked.size());
  const Ints backwards = for_each_tensor(call, "scan_output_directions", outputs);
  const Ints output_axes = for_each_tensor(call, "scan_output_axes", outputs);
  for (int i = 0; i < outputs; ++i) {
    Value& value = all.stacked[i];
    const Dim steps = value.shape()[0];
    if (backwards[i] != 0) value = b.slice(value, 0, steps - 1, steps, -1);
    value = move_axis(b, value, 0, output_axes[i]);
  }
  return set_outputs(call, joined_values(all.carried, all.stacked));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"If", 1, if_else,
     "The branches may give different sizes, but different ranks only if the condition is known at "
     "build time."},
    {"Loop", 1, loop,
     "Carried values keep their ranks. Without a known limit, what grows has room for 1024 trips."},
    {"Scan", 8, scan},
});

}  // namespace

std::span<const Operator> control_operators() { return kOperators; }

}  // namespace swage::onnx
