#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/dim.h"
#include "ops/fn.h"

namespace swage {

// One value in a fused expression. Its type is never f16 or bf16: those are held as f32.
struct Instruction {
  enum class Kind : uint8_t {
    constant,  // `real` for a float type, else `integer`
    index,     // the value of `index`, as i32 or i64
    load,      // element `index` of `buffer`, plus any args[0], an i64 that `integer` divides
    apply,     // `fn` of args
    cast,      // args[0] converted to `via` and then to `type`
    anchor,    // the result of the layer's anchor at these coordinates
    reduce,    // `reduction` of args[0] over the layer's window
    flag,      // args[0]; if args[1] is true, also writes the i32 1 to `buffer`
    store,     // args[0], which it also writes to element `index` of `buffer`

    // op::RowStatistic of the `integer` pairs at `index` in `buffer`; `real` is its epsilon.
    mean,
    inverse_deviation,
  };

  Kind kind = Kind::constant;
  DType type = DType::f32;
  std::vector<int> args = {};  // earlier instructions
  Fn fn = Fn::add;
  Reduction reduction = Reduction::sum;
  DType via = DType::f32;
  int buffer = 0;
  Dim index = {};
  int64_t integer = 0;
  double real = 0;

  bool is_statistic() const { return kind == Kind::mean || kind == Kind::inverse_deviation; }
  bool reads() const { return kind == Kind::load || is_statistic(); }
  bool writes() const { return kind == Kind::store || kind == Kind::flag; }

  static void fields(auto& self, auto&& visit) {
    visit("kind", self.kind);
    visit("type", self.type);
    visit("args", self.args);
    visit("fn", self.fn);
    visit("reduction", self.reduction);
    visit("via", self.via);
    visit("buffer", self.buffer);
    visit("index", self.index);
    visit("integer", self.integer);
    visit("real", self.real);
  }
};

std::span<const std::string_view> enum_names(Instruction::Kind);

// Instructions in order of evaluation. The last is the result. Every load is in bounds.
using Expr = std::vector<Instruction>;

// The number of the `anchor` instruction.
int anchor_of(const Expr& expr);

// Appends instructions and returns their numbers. Equal instructions get one number.
class ExprBuilder {
 public:
  int add(Instruction instruction);

  int real(DType type, double value);
  int integer(DType type, int64_t value);
  int identity(Reduction reduction, DType type);
  int index(const Dim& value, DType type = DType::i64);
  int load(int buffer, DType stored, const Dim& offset);
  int apply(Fn fn, std::vector<int> args);
  // `left fn right`, or just `left` if `right` is the constant `neutral`.
  int apply_unless(Fn fn, int left, int right, double neutral);

  // round(min(max(value, lowest), highest)), a form for which back ends have short ways.
  int round_within(int value, int lowest, int highest);

  int cast(int value, DType dtype);
  int reduce(Reduction reduction, int term);

  // A bool: whether 0 <= position < extent.
  int inside(const Dim& position, const Dim& extent);

  // `value` where all `conditions` hold, else `otherwise`.
  int select_if_all(const std::vector<int>& conditions, int value, int otherwise);

  DType type(int value) const { return code_[value].type; }

  // Nothing unless it is a float constant.
  std::optional<double> real_value(int value) const;

  // The instructions that `result` needs.
  Expr finish(int result) const;

 private:
  Expr code_;
  std::unordered_map<std::string, int> known_;
};

}  // namespace swage
