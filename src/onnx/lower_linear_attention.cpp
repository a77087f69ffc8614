// LinearAttention, as a loop over the tokens. Its tensors are f32 [batch, tokens, heads, ...], with
// the heads of the state.

#include <array>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "onnx/repeat.h"
#include "onnx/scope.h"

namespace swage::onnx {
namespace {

enum Input : uint8_t { kQuery, kKey, kValue, kPastState, kDecay, kBeta };

struct Sequences {
  Wire query;                 // [..., queries of a head, key width]
  Wire key;                   // [..., 1, key width]
  Wire value;                 // [..., 1, value width]
  std::optional<Wire> decay;  // [..., key width or 1, 1]
  std::optional<Wire> beta;   // [..., 1, 1]
};

Wire unpacked(const Call& call, int index, const Dim& heads, const Dim& rows) {
  Builder& b = call.builder();
  const Wire x = b.cast(input_of_rank(call, index, 3), DType::f32);
  b.require_equal(x.shape()[1], call.input(kQuery).shape()[1], "the lengths of two sequences");
  return split_axis(
      x, 2, {heads, rows, exact_quotient(b, x.shape()[2], heads * rows, "the hidden size")});
}

Sequences read_sequences(const Call& call) {
  Builder& b = call.builder();
  const int rule = choice(call, "update_rule", {"gated_delta", "gated", "delta", "linear"});
  if (call.has_input(kDecay) != (rule < 2) || call.has_input(kBeta) != (rule % 2 == 0)) {
    throw_invalid(
        "a gated update_rule takes a decay, a delta rule takes a beta, and no other does");
  }
  const int64_t key_heads = count_attribute(call, "kv_num_heads");
  const int64_t heads =
      call.integer("v_num_heads", 0) == 0 ? key_heads : count_attribute(call, "v_num_heads");
  const Dim copies = exact_quotient(b, heads, key_heads, "the number of value heads");
  const Dim queries = exact_quotient(b, count_attribute(call, "q_num_heads"), key_heads,
                                     "the number of query heads");
  Sequences all = {repeat_elements(unpacked(call, kQuery, key_heads, queries), 2, copies),
                   repeat_elements(unpacked(call, kKey, key_heads, 1), 2, copies),
                   unpacked(call, kValue, heads, 1), std::nullopt, std::nullopt};
  if (call.has_input(kDecay)) {
    all.decay = b.unary(Fn::exp, b.swap_axes(unpacked(call, kDecay, heads, 1), 3, 4));
  }
  if (call.has_input(kBeta)) {
    all.beta = b.unsqueeze(b.cast(input_of_rank(call, kBeta, 3), DType::f32), {3, 4});
  }
  return all;
}

// Gives the last state, then by token the outputs and, on request, the states.
Trip scan_tokens(Frame& outer, const Sequences& all, Value first_state, bool keeps_states) {
  const auto step = [&](Frame& frame, const Dim& token, const std::vector<Value>& carried) {
    Builder& b = frame.builder();
    const auto of_token = [&](Value sequence) {
      return b.take(indexable(frame.capture(sequence), 1), 1, b.sizes({}, {token}));
    };
    Wire state = b.wire(carried.front());
    const Wire key = of_token(all.key);
    Wire update = of_token(all.value);
    if (all.decay) state = state * of_token(*all.decay);
    if (all.beta) {
      update = update - b.matmul(key, state);
      update = update * of_token(*all.beta);
    }
    state = state + b.swap_axes(key, 2, 3) * update;
    Trip trip = {{state}, {b.matmul(of_token(all.query), state)}};
    if (keeps_states) trip.stacked.push_back(state);
    return trip;
  };
  const Value tokens = outer.builder().sizes({}, {all.query.shape()[1]});
  return repeat(outer, {.limit = tokens, .carried = {first_state}}, step);
}

Value linear_attention(Call& call) {
  Builder& b = call.builder();
  const Sequences all = read_sequences(call);
  const Shape& shape = all.query.shape();
  const Shape state_shape = {shape[0], shape[2], shape[4], all.value.shape()[4]};
  const Wire past = call.has_input(kPastState) ? input_of_rank(call, kPastState, 4)
                                               : b.scalar_like(call.input(kQuery), 0);
  const Wire first_state = b.broadcast(b.cast(past, DType::f32), state_shape);
  const Trip tokens = scan_tokens(call.scope().frame(), all, first_state, call.has_output(2));
  call.set_output(1, b.cast(tokens.carried[0], past.dtype()));
  if (call.has_output(2))
    call.set_output(2, b.cast(b.swap_axes(tokens.stacked[1], 0, 1), past.dtype()));
  Wire y = b.swap_axes(tokens.stacked[0], 0, 1);
  const double scale = call.real("scale", 0);
  y = scale != 0 ? y * scale : y / b.unary(Fn::sqrt, size_as(y, shape[4]));
  y = b.reshape(y, {shape[0], shape[1], product(std::span(y.shape()).subspan(2))});
  return b.cast(y, call.input(kQuery).dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"LinearAttention", 27, linear_attention, "Runs token by token."},
});

}  // namespace

std::span<const Operator> linear_attention_operators() { return kOperators; }

}  // namespace swage::onnx
