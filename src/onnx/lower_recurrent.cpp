// RNN, GRU and LSTM. Both directions share each step, so a state is [directions, batch, hidden].
// The input's part of all steps is one matmul ahead of the loop.

#include <fmt/core.h>

#include <array>

#include "onnx/formula.h"
#include "onnx/gate_activations.h"
#include "onnx/operators.h"
#include "onnx/repeat.h"
#include "onnx/scope.h"

namespace swage::onnx {
namespace {

using Values = std::vector<Value>;

enum Input : uint8_t { kX, kW, kR, kBias, kLengths, kFirstHidden, kFirstCell, kPeepholes };
enum class Direction : uint8_t { forward, reverse, both };

// What the three have in common.
class Layer {
 public:
  Layer(Call& call, int gates, const Names& default_activations)
      : call_(call),
        gates_(gates),
        direction_(static_cast<Direction>(
            choice(call, "direction", {"forward", "reverse", "bidirectional"}))),
        directions_(direction_ == Direction::both ? 2 : 1),
        is_batch_first_(call.flag("layout")),
        activations_(call, directions_, default_activations),
        x_(input_of_rank(call, kX, 3)),
        steps_(x_.shape()[is_batch_first_ ? 1 : 0]),
        batch_(x_.shape()[is_batch_first_ ? 0 : 1]),
        hidden_(call.has("hidden_size") ? Dim(count_attribute(call, "hidden_size"))
                                        : input_of_rank(call, kR, 3).shape()[2]) {}

  const GateActivations& activations() const { return activations_; }

  // An input, after a check of its shape.
  Wire parameter(int index, std::string_view name, const Shape& shape) const {
    Builder& b = call_.builder();
    const Wire value = input_of_rank(call_, index, static_cast<int>(shape.size()));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      b.require_equal(value.shape()[axis], shape[axis],
                      fmt::format("axis {} of {} and that of {}", axis, name, to_string(shape)));
    }
    return b.reshape(value, shape);
  }

  // An input of `count` vectors for each direction, as [directions, 1, count * hidden], or zeros.
  Wire vectors(int index, std::string_view name, int count) const {
    Builder& b = call_.builder();
    const Shape shape = {directions_, count * hidden_};
    const Wire value = call_.has_input(index) ? parameter(index, name, shape)
                                              : b.broadcast(b.scalar_like(x_, 0), shape);
    return b.widen(b.unsqueeze(value, {1}));
  }

  // `count` of the gates or vectors that lie side by side in the last axis.
  Wire part(Wire all, int first, int count = 1) const {
    return all.builder->slice(all, -1, first * hidden_, count * hidden_);
  }

  Wire input_bias() const { return part(vectors(kBias, "B", 2 * gates_), 0, gates_); }
  Wire recurrent_bias() const { return part(vectors(kBias, "B", 2 * gates_), gates_, gates_); }
  Wire recurrent_weights() const {
    return parameter(kR, "R", {directions_, gates_ * hidden_, hidden_});
  }

  // `state` times some gates of the recurrent weights.
  Wire project(Wire state, Value weights, int first, int count) const {
    Builder& b = *state.builder;
    const Wire rows = b.slice(weights, 1, first * hidden_, count * hidden_);
    return b.widen(b.matmul(b.cast(state, weights.dtype()), b.swap_axes(rows, 1, 2)));
  }

  // Takes the input's part of the gates, with `bias`, and the states; gives the next states.
  using Cell = std::function<Values(Frame&, Wire gates, const std::vector<Wire>& states)>;

  // Sets the node's outputs, and returns the first.
  Value run(Value bias, int states, const Cell& cell) const {
    Builder& outer = call_.builder();
    const Wire gates = project_input(bias);
    const Value lengths = read_lengths();
    Repetition repetition = {.limit = outer.sizes({}, {steps_})};
    for (int i = 0; i < states; ++i) repetition.carried.push_back(first_state(kFirstHidden + i));
    const auto step = [&](Frame& frame, const Dim& number, const Values& carried) {
      Builder& b = frame.builder();
      const Wire time = time_of(b, number);
      std::vector<Wire> before;
      for (const Value& state : carried) before.push_back(b.wire(state));
      Trip trip = {cell(frame, gates_at(frame.capture(gates), time), before)};
      Wire output = b.wire(trip.carried.front());
      if (lengths) {
        // Backwards too, a state just stays until the steps reach the sequence's last element.
        const Wire is_live = b.less(time, frame.capture(lengths));
        for (int i = 0; i < states; ++i) {
          trip.carried[i] = b.select(is_live, trip.carried[i], before[i]);
        }
        output = where(is_live, output, 0);
      }
      if (call_.has_output(0)) trip.stacked = {output};
      return trip;
    };
    const Trip all = repeat(call_.scope().frame(), repetition, step);
    for (int i = 0; i < states; ++i) call_.set_output(1 + i, last_state(all.carried[i], lengths));
    return call_.has_output(0) ? in_time_order(all.stacked.front()) : Value{};
  }

 private:
  // [steps, batch, directions, gates * hidden]
  Wire project_input(Value bias) const {
    Builder& b = call_.builder();
    const Shape& shape = x_.shape();
    const Dim width = directions_ * gates_ * hidden_;
    const Wire weights = parameter(kW, "W", {directions_, gates_ * hidden_, shape[2]});
    const Wire rows = b.matmul(b.flatten(x_, 2), b.swap_axes(b.flatten(weights, 2), 0, 1));
    const Wire all = b.reshape(b.widen(rows) + b.reshape(bias, {1, width}),
                               {shape[0], shape[1], directions_, gates_ * hidden_});
    return is_batch_first_ ? b.swap_axes(all, 0, 1) : all;
  }

  // [1, batch, 1], if there are any.
  Value read_lengths() const {
    if (!call_.has_input(kLengths)) return {};
    const Wire lengths = checked_lengths(parameter(kLengths, "sequence_lens", {batch_}), steps_);
    return call_.builder().unsqueeze(lengths, {0, 2});
  }

  Wire first_state(int index) const {
    Builder& b = call_.builder();
    const std::string_view name = index == kFirstHidden ? "initial_h" : "initial_c";
    const Shape shape = {directions_, batch_, hidden_};
    if (!call_.has_input(index)) return b.broadcast(b.widen(b.scalar_like(x_, 0)), shape);
    if (!is_batch_first_) return b.widen(parameter(index, name, shape));
    return b.widen(b.swap_axes(parameter(index, name, {batch_, directions_, hidden_}), 0, 1));
  }

  // As in ONNX Runtime, a sequence of no elements ends in zeros.
  Wire last_state(Value state, Value lengths) const {
    Builder& b = call_.builder();
    Wire last = b.cast(state, x_.dtype());
    if (lengths) last = where(b.less(b.scalar_like(lengths, 0), lengths), last, 0);
    return is_batch_first_ ? b.swap_axes(last, 0, 1) : last;
  }

  // The element of the sequence at which each direction is on a trip: [directions, 1, 1].
  Wire time_of(Builder& b, const Dim& trip) const {
    std::vector<Dim> times;
    if (direction_ != Direction::reverse) times.push_back(trip);
    if (direction_ != Direction::forward) times.push_back(steps_ - 1 - trip);
    return b.sizes({directions_, 1, 1}, std::move(times));
  }

  Wire gates_at(Wire gates, Value time) const {
    Builder& b = *gates.builder;
    const Wire picked = b.gather(indexable(gates, 0), {0}, {b.reshape(time, {directions_, 1})});
    return b.swap_axes(b.squeeze(picked, {0}), 0, 1);
  }

  Wire in_time_order(Value by_trip) const {
    Builder& b = call_.builder();
    Wire y = b.cast(by_trip, x_.dtype());
    const auto reversed = [&](Value part) { return b.slice(part, 0, steps_ - 1, steps_, -1); };
    if (direction_ == Direction::reverse) y = reversed(y);
    if (direction_ == Direction::both) y = b.select(is_forward(b), y, reversed(y));
    return is_batch_first_ ? b.transpose(y, {2, 0, 1, 3}) : y;
  }

  Call& call_;
  int gates_;
  Direction direction_;
  int directions_;
  bool is_batch_first_;
  GateActivations activations_;
  Wire x_;
  Dim steps_, batch_, hidden_;
};

Value rnn(Call& call) {
  const Layer layer(call, 1, {"Tanh"});
  const Value weights = layer.recurrent_weights();
  const auto cell = [&](Frame& frame, Wire gates, const std::vector<Wire>& states) -> Values {
    return {layer.activations().gate(
        0, gates + layer.project(states[0], frame.capture(weights), 0, 1))};
  };
  const Wire bias = layer.input_bias();
  return layer.run(bias + layer.recurrent_bias(), 1, cell);
}

// Its gates are update, reset and candidate.
Value gru(Call& call) {
  const Layer layer(call, 3, {"Sigmoid", "Tanh"});
  const GateActivations& activate = layer.activations();
  const bool resets_last = call.flag("linear_before_reset");
  const Value weights = layer.recurrent_weights();
  const Wire recurrent_bias = layer.recurrent_bias();
  const auto cell = [&](Frame& frame, Wire gates, const std::vector<Wire>& states) -> Values {
    const Wire h = states[0];
    const Wire r = frame.capture(weights);
    Wire own = layer.project(h, r, 0, resets_last ? 3 : 2);
    if (resets_last) own = own + frame.capture(recurrent_bias);
    const auto gate = [&](int number) {
      const Wire given = layer.part(gates, number);
      return activate.gate(0, given + layer.part(own, number));
    };
    const Wire update = gate(0);
    const Wire reset = gate(1);
    const Wire past = resets_last ? layer.part(own, 2) * reset : layer.project(reset * h, r, 2, 1);
    const Wire candidate = activate.gate(1, layer.part(gates, 2) + past);
    const Wire kept = update * h;
    return {(1.0 - update) * candidate + kept};
  };
  const Wire bias = layer.input_bias();
  return layer.run(resets_last ? bias : bias + recurrent_bias, 1, cell);
}

// Its gates are input, output, forget and candidate; the peepholes go with the first three.
Value lstm(Call& call) {
  const Layer layer(call, 4, {"Sigmoid", "Tanh", "Tanh"});
  const GateActivations& activate = layer.activations();
  const Value weights = layer.recurrent_weights();
  const Value peepholes = call.has_input(kPeepholes) ? layer.vectors(kPeepholes, "P", 3) : Value{};
  const auto cell = [&](Frame& frame, Wire gates, const std::vector<Wire>& states) -> Values {
    const Wire own = layer.project(states[0], frame.capture(weights), 0, 4);
    const auto sum = [&](int number) {
      const Wire given = layer.part(gates, number);
      return given + layer.part(own, number);
    };
    const auto gate = [&](int number, Value seen) {
      const Wire plain = sum(number);
      return activate.gate(
          0, peepholes ? plain + layer.part(frame.capture(peepholes), number) * seen : plain);
    };
    const Wire input = gate(0, states[1]);
    const Wire kept = (call.flag("input_forget") ? 1.0 - input : gate(2, states[1])) * states[1];
    const Wire c = kept + input * activate.gate(1, sum(3));
    const Wire output = gate(1, c);
    return {output * activate.unclipped(2, c), c};
  };
  const Wire bias = layer.input_bias();
  return layer.run(bias + layer.recurrent_bias(), 2, cell);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"GRU", 7, gru},
    {"LSTM", 7, lstm},
    {"RNN", 7, rnn},
});

}  // namespace

std::span<const Operator> recurrent_operators() { return kOperators; }

}  // namespace swage::onnx
