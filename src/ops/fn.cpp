#include "ops/fn.h"

#include <array>

namespace swage {

std::span<const std::string_view> enum_names(Fn) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"neg",        "abs",        "sign",        "add",     "sub",     "mul",     "div",
       "rem",        "mod",        "pow",         "floor",   "ceil",    "round",   "sqrt",
       "exp",        "expm1",      "log",         "log1p",   "sin",     "cos",     "tan",
       "asin",       "acos",       "atan",        "sinh",    "cosh",    "tanh",    "asinh",
       "acosh",      "atanh",      "erf",         "sigmoid", "bit_not", "bit_and", "bit_or",
       "bit_xor",    "shift_left", "shift_right", "min",     "max",     "equal",   "less",
       "less_equal", "select"});
  static_assert(kNames.size() == static_cast<size_t>(Fn::select) + 1);
  return kNames;
}

std::span<const std::string_view> enum_names(Reduction) {
  static constexpr auto kNames = std::to_array<std::string_view>({"sum", "product", "max", "min"});
  return kNames;
}

int arity(Fn fn) {
  if (fn == Fn::select) return 3;
  return fn <= Fn::sign || (fn >= Fn::floor && fn <= Fn::bit_not) ? 1 : 2;
}

}  // namespace swage
