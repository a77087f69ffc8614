#include "layer/expr.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/element.h"
#include "base/fields.h"

namespace swage {
namespace {

using Kind = Instruction::Kind;

int64_t integer_limit(DType type, bool highest) {
  return with_element_type(type, [&]<class T>(T) -> int64_t {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(highest ? std::numeric_limits<T>::max()
                                          : std::numeric_limits<T>::min());
    }
    SWAGE_UNREACHABLE();
  });
}

}  // namespace

std::span<const std::string_view> enum_names(Kind) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"constant", "index", "load", "apply", "cast", "anchor",
                                       "reduce", "flag", "store", "mean", "inverse_deviation"});
  return kNames;
}

int anchor_of(const Expr& expr) {
  const auto found = std::ranges::find(expr, Kind::anchor, &Instruction::kind);
  SWAGE_ASSERT(found != expr.end());
  return static_cast<int>(found - expr.begin());
}

int ExprBuilder::add(Instruction instruction) {
  const auto [entry, is_new] =
      known_.try_emplace(to_text(instruction), static_cast<int>(code_.size()));
  if (is_new) code_.push_back(std::move(instruction));
  return entry->second;
}

int ExprBuilder::real(DType type, double value) {
  return add({.kind = Kind::constant, .type = compute_type(type), .real = value});
}

int ExprBuilder::integer(DType type, int64_t value) {
  if (is_float(type)) return real(type, static_cast<double>(value));
  return add({.kind = Kind::constant, .type = type, .integer = value});
}

int ExprBuilder::identity(Reduction reduction, DType type) {
  if (reduction == Reduction::sum) return integer(type, 0);
  if (reduction == Reduction::product) return integer(type, 1);
  const bool highest = reduction == Reduction::min;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return is_float(type) ? real(type, highest ? kInfinity : -kInfinity)
                        : integer(type, integer_limit(type, highest));
}

int ExprBuilder::index(const Dim& value, DType type) {
  if (value.is_constant()) return integer(type, value.constant());
  return add({.kind = Kind::index, .type = type, .index = value});
}

int ExprBuilder::load(int buffer, DType stored, const Dim& offset) {
  return add({.kind = Kind::load, .type = compute_type(stored), .buffer = buffer, .index = offset});
}

int ExprBuilder::apply(Fn fn, std::vector<int> args) {
  const DType result = is_comparison(fn) ? DType::boolean : type(args.back());
  return add({.kind = Kind::apply, .type = result, .args = std::move(args), .fn = fn});
}

int ExprBuilder::apply_unless(Fn fn, int left, int right, double neutral) {
  return real_value(right) == neutral ? left : apply(fn, {left, right});
}

int ExprBuilder::round_within(int value, int lowest, int highest) {
  return apply(Fn::round, {apply(Fn::min, {apply(Fn::max, {value, lowest}), highest})});
}

std::optional<double> ExprBuilder::real_value(int value) const {
  const Instruction& instruction = code_[value];
  if (instruction.kind != Kind::constant || !is_float(instruction.type)) return std::nullopt;
  return instruction.real;
}

int ExprBuilder::cast(int value, DType dtype) {
  if (type(value) == dtype) return value;
  return add({.kind = Kind::cast, .type = compute_type(dtype), .args = {value}, .via = dtype});
}

int ExprBuilder::reduce(Reduction reduction, int term) {
  return add({.kind = Kind::reduce, .type = type(term), .args = {term}, .reduction = reduction});
}

int ExprBuilder::inside(const Dim& position, const Dim& extent) {
  const bool narrow = std::in_range<int32_t>(position.min()) &&
                      std::in_range<int32_t>(position.max()) &&
                      std::in_range<int32_t>(extent.max());
  const DType dtype = narrow ? DType::i32 : DType::i64;
  std::vector<int> tests;
  if (!is_never_negative(position)) {
    tests.push_back(apply(Fn::less_equal, {integer(dtype, 0), index(position, dtype)}));
  }
  if (!is_never_negative(extent - 1 - position)) {
    tests.push_back(apply(Fn::less, {index(position, dtype), index(extent, dtype)}));
  }
  if (tests.empty()) return integer(DType::boolean, 1);
  return tests.size() == 1 ? tests[0] : apply(Fn::bit_and, tests);
}

int ExprBuilder::select_if_all(const std::vector<int>& conditions, int value, int otherwise) {
  const int always = integer(DType::boolean, 1);
  int all = always;
  for (const int condition : conditions) {
    if (condition != always) all = all == always ? condition : apply(Fn::bit_and, {all, condition});
  }
  return all == always ? value : apply(Fn::select, {all, value, otherwise});
}

Expr ExprBuilder::finish(int result) const {
  std::vector<bool> needed(result + 1);
  needed[result] = true;
  for (int i = result; i >= 0; --i) {
    if (!needed[i]) continue;
    for (const int arg : code_[i].args) needed[arg] = true;
  }
  Expr expr;
  std::vector<int> number(result + 1);
  for (int i = 0; i <= result; ++i) {
    if (!needed[i]) continue;
    number[i] = static_cast<int>(expr.size());
    for (int& arg : expr.emplace_back(code_[i]).args) arg = number[arg];
  }
  return expr;
}

}  // namespace swage
