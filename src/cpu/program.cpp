#include "cpu/program.h"

#include <algorithm>
#include <map>

#include "base/check.h"
#include "cpu/lanes.h"

namespace swage::cpu {
namespace {

using Kind = Step::Kind;

// Whether the result of `fn` is always within the range of its arguments' type.
bool stays_in_range(Fn fn) {
  return is_comparison(fn) || fn == Fn::select || fn == Fn::min || fn == Fn::max ||
         fn == Fn::bit_and || fn == Fn::bit_or || fn == Fn::bit_xor;
}

class Compiler {
 public:
  explicit Compiler(const Layer& layer) : layer_(layer) { program_.nest = plan_loops(layer); }

  Program compile() && {
    for (const Instruction& instruction : layer_.body) {
      values_.push_back(translate(instruction, nest().indices[values_.size()]));
    }
    program_.store = pass_for(store(values_.back()));
    program_.stores_window = layer_.stores_window;
    return std::move(program_);
  }

 private:
  const LoopNest& nest() const { return program_.nest; }
  const Step& step(int number) const { return program_.steps[number]; }
  bool columns_are_reduced() const { return nest().loops[nest().column].in_window; }

  int append(Step next) {
    program_.steps.push_back(std::move(next));
    return static_cast<int>(program_.steps.size()) - 1;
  }

  // Appends a step that varies with its arguments and its address.
  int add(Step next) {
    next.loops |= next.address.strided_loops();
    for (const int arg : next.args) next.loops |= step(arg).loops;
    if ((next.loops & loop_bit(nest().column)) != 0) next.loops |= kWide;
    return append(std::move(next));
  }

  int widen(int value) {
    if (step(value).is_wide()) return value;
    const auto [known, is_new] = widened_.try_emplace(value);
    if (is_new) {
      known->second =
          add({.kind = Kind::widen, .type = step(value).type, .args = {value}, .loops = kWide});
    }
    return known->second;
  }

  std::vector<int> equally_wide(std::vector<int> args) {
    if (std::ranges::any_of(args, [&](int arg) { return step(arg).is_wide(); })) {
      for (int& arg : args) arg = widen(arg);
    }
    return args;
  }

  int apply(Fn fn, std::vector<int> args) {
    const DType type = is_comparison(fn) ? DType::i64 : step(args.back()).type;
    return add(
        {.kind = Kind::apply, .type = type, .args = equally_wide(std::move(args)), .fn = fn});
  }

  int convert(int value, DType type) {
    if (step(value).type == type) return value;
    return add({.kind = Kind::convert, .type = type, .args = {value}});
  }

  // Rounds or wraps to `type`, and returns to lanes.
  int cast(int value, DType type) { return convert(convert(value, type), lane_type(type)); }

  int constant(const Instruction& instruction) {
    return add({.kind = Kind::constant,
                .type = lane_type(instruction.type),
                .integer = instruction.integer,
                .real = instruction.real});
  }

  int atom(const Atom& factor) {
    if (factor.kind == Atom::Kind::coordinate) {
      return index(Dim::coordinate(factor.loop, factor.left));
    }
    const int left = index(factor.left);
    const int right = index(factor.right);
    switch (factor.kind) {
      case Atom::Kind::min: return apply(Fn::min, {left, right});
      case Atom::Kind::max: return apply(Fn::max, {left, right});
      case Atom::Kind::mod: return apply(Fn::mod, {left, right});
      case Atom::Kind::floor_div:
        if (factor.left.min() >= 0 && factor.right.min() >= 0) return apply(Fn::div, {left, right});
        return apply(Fn::div, {apply(Fn::sub, {left, apply(Fn::mod, {left, right})}), right});
      default: SWAGE_UNREACHABLE();
    }
  }

  int term(const Dim::Term& term) {
    int result = atom(*term.factors.front());
    for (const AtomPtr& factor : std::span(term.factors).subspan(1)) {
      result = apply(Fn::mul, {result, atom(*factor)});
    }
    return term.coefficient == 1 ? result : apply(Fn::mul, {result, index(term.coefficient)});
  }

  // The sum of `values` and the non-linear part of `address`, as a list of at most one step.
  std::vector<int> offsets(const Affine& address, std::vector<int> values) {
    for (const Dim::Term& next : address.rest) values.push_back(term(next));
    if (values.empty()) return {};
    int sum = values.front();
    for (const int value : std::span(values).subspan(1)) sum = apply(Fn::add, {sum, value});
    return {sum};
  }

  int index(const Dim& value) {
    const auto [known, is_new] = indices_.try_emplace(value.str());
    if (is_new) {
      const Affine address(value, nest().loops.size());
      known->second = offsets(address, {add({.kind = Kind::index, .address = address})}).front();
    }
    return known->second;
  }

  int load(int buffer, const Dim& position, std::vector<int> args) {
    const Affine address(position, nest().loops.size());
    const DType stored = layer_.buffers[buffer].dtype;
    const int raw = add({.kind = Kind::load,
                         .type = stored,
                         .args = offsets(address, std::move(args)),
                         .buffer = buffer,
                         .address = address});
    return convert(raw, lane_type(stored));
  }

  int store(int value) {
    const Affine address(nest().indices.back(), nest().loops.size());
    const DType stored = layer_.buffers[layer_.store_buffer].dtype;
    const bool is_wide = layer_.stores_window || !columns_are_reduced();
    std::vector<int> args = offsets(address, {});
    args.insert(args.begin(), convert(is_wide ? widen(value) : value, stored));
    return add({.kind = Kind::store,
                .type = stored,
                .args = args,
                .buffer = layer_.store_buffer,
                .address = address});
  }

  // Sums and products of floats gather in f64, so that long ones stay accurate.
  int reduce(Reduction reduction, DType type, int value) {
    const bool rounds = reduction == Reduction::sum || reduction == Reduction::product;
    const DType total = is_float(type) && rounds ? DType::f64 : lane_type(type);
    ExprBuilder identity;
    const int start = constant(identity.finish(identity.identity(reduction, type)).back());

    std::vector<int> args = equally_wide({convert(value, total), convert(start, total)});
    LoopSet loops = step(args[0]).loops;
    for (const int loop : nest().window) loops &= ~loop_bit(loop);
    if (columns_are_reduced()) {
      args = {widen(args[0]), convert(start, total)};
      loops &= ~(kWide | loop_bit(nest().column));
    }
    const int result = append({.kind = Kind::reduce,
                               .type = total,
                               .args = args,
                               .loops = loops,
                               .reduction = reduction});
    program_.reductions.push_back(pass_for(result));
    return cast(result, type);
  }

  int translate(const Instruction& instruction, const Dim& position) {
    std::vector<int> args = instruction.args;
    for (int& arg : args) arg = values_[arg];
    const DType type = instruction.type;
    switch (instruction.kind) {
      case Instruction::Kind::constant: return constant(instruction);
      case Instruction::Kind::index: return cast(index(position), type);
      case Instruction::Kind::load: return load(instruction.buffer, position, args);
      case Instruction::Kind::cast: return cast(cast(args[0], instruction.via), type);
      case Instruction::Kind::reduce: return reduce(instruction.reduction, type, args[0]);
      case Instruction::Kind::apply: {
        const int result = apply(instruction.fn, args);
        if (type == DType::boolean && instruction.fn == Fn::bit_not) {
          return apply(Fn::bit_and, {result, index(1)});
        }
        return stays_in_range(instruction.fn) ? result : cast(result, type);
      }
      case Instruction::Kind::flag:
        return add({.kind = Kind::flag,
                    .type = lane_type(type),
                    .args = equally_wide(args),
                    .buffer = instruction.buffer});
      default: SWAGE_UNREACHABLE();
    }
  }

  Pass pass_for(int root) const {
    std::vector<bool> needed(root + 1);
    needed[root] = true;
    Pass pass;
    for (int number = root; number >= 0; --number) {
      if (!needed[number] || (number != root && step(number).kind == Kind::reduce)) continue;
      pass.push_back(number);
      for (const int arg : step(number).args) needed[arg] = true;
    }
    std::ranges::reverse(pass);
    return pass;
  }

  const Layer& layer_;
  Program program_;
  std::vector<int> values_;  // the step for each instruction
  std::map<int, int> widened_;
  std::map<std::string, int> indices_;
};

}  // namespace

Program compile_program(const Layer& layer) { return Compiler(layer).compile(); }

}  // namespace swage::cpu
