#pragma once

#include <optional>

#include "ir/rewriter.h"
#include "ops/fn.h"

// What several rules look for. A function that gives a Value gives a null one for no match.
namespace swage {

bool applies(Value value, Fn fn);

inline Value operand(Value value, int index) { return value.node->inputs[index]; }

// A reshape, transpose, slice or broadcast.
bool is_rearrangement(const Node& node);

// Looks through conversions between float types.
Value without_casts(Value value);

// Looks through broadcasts too.
Value without_spreading(Value value);

// The number in a constant of one element.
std::optional<double> scalar_of(Value value);

// The x of x * x or pow(x, 2).
Value squared_value(Value value);

// The x of 1 / x or pow(x, -1).
Value inverted_value(Value value);

// The first match of `match(a, b)` for the two orders of a commutative function's operands.
template <class Matcher>
auto in_either_order(Value value, Fn fn, const Matcher& match) -> decltype(match(value, value)) {
  if (!applies(value, fn)) return {};
  if (auto found = match(operand(value, 0), operand(value, 1))) return found;
  return match(operand(value, 1), operand(value, 0));
}

// `value`, cast and broadcast as far as needed to have that type.
Value conform(Rewriter& rw, Value value, const TensorType& type);

}  // namespace swage
