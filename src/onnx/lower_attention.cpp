// Attention, and the rotation of its queries and keys.

#include <fmt/core.h>

#include <array>

#include "onnx/element_type.h"
#include "onnx/formula.h"
#include "onnx/operators.h"
#include "ops/softmax.h"

namespace swage::onnx {
namespace {

enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kLengths };

// The values of qk_matmul_output_mode.
enum class Stage : uint8_t { scaled, capped, biased, normalized };

// [batch, heads, sequence, width], from that or from [batch, sequence, heads * width].
Wire with_heads(const Call& call, int index, std::string_view count_name) {
  Builder& b = call.builder();
  if (call.input(0).rank() != 3) return input_of_rank(call, index, 4);
  const Wire x = input_of_rank(call, index, 3);
  const int64_t heads = count_attribute(call, count_name);
  const Dim width = exact_quotient(b, x.shape()[2], heads, "the hidden size");
  return b.swap_axes(split_axis(x, 2, {heads, width}), 1, 2);
}

Wire like_first_input(const Call& call, Wire y) {
  Builder& b = call.builder();
  if (call.input(0).rank() != 3) return y;
  const Shape& shape = y.shape();
  return b.reshape(b.swap_axes(y, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

Wire with_past(const Call& call, int index, int past) {
  const Wire x = with_heads(call, index, "kv_num_heads");
  return call.has_input(past) ? call.builder().concat({call.input(past), x}, 2) : x;
}

// The heads of `x` that share a head of `shared` are more rows for it, so that nothing is copied.
Wire grouped_matmul(Wire x, Wire shared) {
  Builder& b = *x.builder;
  const Shape& shape = x.shape();
  const Dim& groups = shared.shape()[1];
  if (groups == shape[1]) return b.matmul(x, shared);
  const Dim members = exact_quotient(b, shape[1], groups, "the number of query heads");
  const Wire y = b.matmul(b.reshape(x, {shape[0], groups, members * shape[2], shape[3]}), shared);
  return b.reshape(y, {y.shape()[0], shape[1], shape[2], y.shape()[3]});
}

Wire scaled_scores(const Call& call, Wire query, Wire key) {
  Builder& b = call.builder();
  const Wire keys = b.swap_axes(key, 2, 3);
  const Wire one = b.widen(b.scalar_like(query, 1));
  const Wire scale = call.has("scale") ? one * call.real("scale")
                                       : one / b.unary(Fn::sqrt, size_as(one, query.shape()[3]));
  if (one.dtype() == query.dtype()) return grouped_matmul(query, keys) * scale;
  // In 16 bits the product might overflow before it is scaled.
  const Wire root = b.cast(b.unary(Fn::sqrt, b.unary(Fn::abs, scale)), query.dtype());
  const Wire scaled_query = query * (call.real("scale", 1) < 0 ? -root : root);
  return b.widen(grouped_matmul(scaled_query, keys * root));
}

std::optional<int64_t> window_size(const Call& call, std::string_view name) {
  const int64_t size = call.integer(name, -1);
  if (size < -1) throw_invalid(fmt::format("its {} is {}, but must be -1 or more", name, size));
  return size < 0 ? std::nullopt : std::optional(std::min(size, kLargestExtent));
}

// Which keys each query may see by their positions, unless that is all of them.
std::optional<Wire> visible_keys(const Call& call, const Shape& scores) {
  Builder& b = call.builder();
  std::optional<Wire> visible;
  const auto restrict_to = [&](Wire allowed) {
    visible = visible ? b.binary(Fn::bit_and, *visible, allowed) : allowed;
  };
  const Wire key = positions_along(b, scores[3], 3, 4);
  Wire query = positions_along(b, scores[2], 2, 4);
  if (call.has_input(kLengths)) {
    const Wire lengths = b.reshape(b.cast(call.input(kLengths), DType::i64), {scores[0], 1, 1, 1});
    restrict_to(b.less(key, lengths));
    query = query + (lengths - size_as(query, scores[2]));
  } else if (call.has_input(kPastKey)) {
    query = query + size_as(query, call.input(kPastKey).shape()[2]);
  }
  if (const auto left = window_size(call, "left_window_size")) {
    restrict_to(b.less_equal(query - size_as(query, *left), key));
  }
  if (call.flag("is_causal")) {
    restrict_to(b.less_equal(key, query));
  } else if (const auto right = window_size(call, "right_window_size")) {
    restrict_to(b.less_equal(key, query + size_as(query, *right)));
  }
  return visible;
}

std::optional<Wire> score_bias(const Call& call, Wire scores) {
  Builder& b = call.builder();
  const Wire zero = b.scalar_like(scores, 0);
  std::optional<Wire> bias;
  if (call.has_input(kMask)) {
    const Wire mask = broadcastable(call.input(kMask), scores.shape(), "its mask");
    const Wire added = mask.dtype() == DType::boolean ? where(mask, zero, -kInfinity)
                                                      : b.cast(mask, scores.dtype());
    // A mask that is too short hides the keys beyond it.
    bias = pad_axis(added, 3, 0, max(scores.shape()[3] - mask.shape()[3], 0), -kInfinity);
  }
  const std::optional<Wire> visible = visible_keys(call, scores.shape());
  return visible ? where(*visible, bias.value_or(zero), -kInfinity) : bias;
}

// A query that sees no key gets zeros.
Wire without_blind_rows(const Call& call, Wire rows, const std::optional<Wire>& bias) {
  Builder& b = call.builder();
  const bool sees_first_key =
      !call.has_input(kMask) && !call.has_input(kLengths) && !window_size(call, "left_window_size");
  if (!bias || sees_first_key) return rows;
  const Wire hidden = b.equal(*bias, b.scalar_like(*bias, -kInfinity));
  const Wire all_hidden = b.reduce(Reduction::min, b.cast(hidden, DType::i32), {3}, true);
  return b.select(b.cast(all_hidden, DType::boolean), b.scalar_like(rows, 0), rows);
}

Value attention(Call& call) {
  Builder& b = call.builder();
  if (call.has_input(kPastKey) != call.has_input(kPastValue)) {
    throw_invalid("it takes past_key and past_value together, or neither");
  }
  if (call.has_input(kPastKey) && call.has_input(kLengths)) {
    throw_invalid("it cannot take both past_key and nonpad_kv_seqlen");
  }
  const Wire query = with_heads(call, kQuery, "q_num_heads");
  const Wire key = with_past(call, kKey, kPastKey);
  const Wire value = with_past(call, kValue, kPastValue);
  call.set_output(1, key);
  call.set_output(2, value);
  Wire scores = scaled_scores(call, query, key);
  const auto reached = [&](Stage stage) {
    if (call.integer("qk_matmul_output_mode", 0) != static_cast<int64_t>(stage)) return;
    call.set_output(3, b.cast(scores, query.dtype()));
  };
  reached(Stage::scaled);
  if (const double cap = call.real("softcap", 0); cap > 0) {
    scores = b.unary(Fn::tanh, scores / cap) * cap;
  }
  reached(Stage::capped);
  const std::optional<Wire> bias = score_bias(call, scores);
  if (bias) scores = scores + *bias;
  reached(Stage::biased);
  if (find_dtype(call.integer("softmax_precision", 0)) == DType::f64) {
    scores = b.cast(scores, DType::f64);
  }
  const Wire weights = b.add(op::Softmax{3}, {scores});
  scores = without_blind_rows(call, weights, bias);
  reached(Stage::normalized);
  // Zeroing the results instead of the weights leaves the shape that runs as one kernel.
  const Wire y =
      without_blind_rows(call, grouped_matmul(b.cast(weights, value.dtype()), value), bias);
  return like_first_input(call, b.cast(y, query.dtype()));
}

// The cosines or the sines, as [batch, 1, sequence, pairs].
Wire rotation_table(const Call& call, int index, const Dim& pairs) {
  Builder& b = call.builder();
  Wire table = input_of_rank(call, index, call.has_input(3) ? 2 : 3);
  b.require_equal(table.shape().back(), pairs, "the width of the cache and half the rotated width");
  if (call.has_input(3)) {
    const Wire ids = b.unsqueeze(b.cast(input_of_rank(call, 3, 2), DType::i64), {2});
    table = b.gather(b.unsqueeze(table, {0}), {1}, {b.checked_index(ids, table.shape()[0])});
  }
  return b.widen(b.unsqueeze(table, {1}));
}

Value rotary_embedding(Call& call) {
  Builder& b = call.builder();
  const Wire x = with_heads(call, 0, "num_heads");
  const Dim& width = x.shape()[3];
  const bool is_partial = call.integer("rotary_embedding_dim", 0) != 0;
  const Dim rotated = is_partial ? count_attribute(call, "rotary_embedding_dim") : width;
  const Dim pairs = exact_quotient(b, rotated, 2, "the rotated width");
  const bool interleaved = call.flag("interleaved");
  const int pair_axis = interleaved ? 4 : 3;
  const Wire part = b.widen(b.slice(x, 3, 0, rotated));
  const Wire paired = split_axis(part, 3, interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  const Wire cosines = b.unsqueeze(rotation_table(call, 1, pairs), {pair_axis});
  const Wire sines = b.unsqueeze(rotation_table(call, 2, pairs), {pair_axis});
  const Wire signs = b.cast(positions_along(b, 2, pair_axis, 5), part.dtype()) * 2 - 1;
  const Wire turned = paired * cosines + b.slice(paired, pair_axis, 1, 2, -1) * signs * sines;
  Wire y = b.cast(b.reshape(turned, part.shape()), x.dtype());
  if (rotated != width) y = b.concat({y, b.slice(x, 3, rotated, width - rotated)}, 3);
  return like_first_input(call, y);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Attention", 23, attention},
    {"RotaryEmbedding", 23, rotary_embedding},
});

}  // namespace

std::span<const Operator> attention_operators() { return kOperators; }

}  // namespace swage::onnx
