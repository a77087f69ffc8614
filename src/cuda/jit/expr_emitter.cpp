#include "cuda/jit/expr_emitter.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/check.h"
#include "base/fields.h"
#include "ops/quantize.h"

namespace swage::cuda {
namespace {

using Kind = Instruction::Kind;

std::string call(Fn fn, const Names& args) {
  const auto infix = [&](const char* symbol) {
    return fmt::format("{} {} {}", args[0], symbol, args[1]);
  };
  switch (fn) {
    case Fn::bit_and: return infix("&");
    case Fn::bit_or: return infix("|");
    case Fn::bit_xor: return infix("^");
    case Fn::equal: return infix("==");
    case Fn::less: return infix("<");
    case Fn::less_equal: return infix("<=");
    case Fn::select: return fmt::format("{} ? {} : {}", args[0], args[1], args[2]);
    default: break;
  }
  const bool built_in = fn >= Fn::floor && fn <= Fn::erf && fn != Fn::round;
  return fmt::format("{}{}({})", built_in ? "" : "fn::", to_text(fn), fmt::join(args, ", "));
}

bool applies(const Instruction& instruction, Fn fn) {
  return instruction.kind == Kind::apply && instruction.fn == fn;
}

// What ExprBuilder::round_within wrote, with constant limits such as those of 8 bits.
struct Rounding {
  int value;
  double lowest, highest;
};

std::optional<Rounding> as_rounding(const Instruction& round, const Expr& body) {
  constexpr double kFurthestLevel = 255;
  if (!applies(round, Fn::round) || round.type != DType::f32) return std::nullopt;
  const Instruction& upper = body[round.args[0]];
  if (!applies(upper, Fn::min) || !applies(body[upper.args[0]], Fn::max)) return std::nullopt;
  const Instruction& lower = body[upper.args[0]];
  const Instruction& lowest = body[lower.args[1]];
  const Instruction& highest = body[upper.args[1]];
  for (const Instruction* limit : {&lowest, &highest}) {
    if (limit->kind != Kind::constant || !(std::abs(limit->real) <= kFurthestLevel))
      return std::nullopt;
  }
  return Rounding{lower.args[0], lowest.real, highest.real};
}

// The value of which `cast` gives the nearest level of its 8-bit type, if it does that.
std::optional<int> quantized_by(const Instruction& cast, const Expr& body) {
  if (cast.kind != Kind::cast || !is_8_bit(cast.via)) return std::nullopt;
  const Instruction& source = body[cast.args[0]];
  if (is_float(cast.via))
    return source.type == DType::f32 ? std::optional(cast.args[0]) : std::nullopt;
  const std::optional<Rounding> rounding = as_rounding(source, body);
  const op::Levels levels = op::levels_of(cast.via);
  if (!rounding || rounding->lowest != levels.lowest || rounding->highest != levels.highest)
    return std::nullopt;
  return rounding->value;
}

// Whether all that uses the sigmoid `number` multiplies it by its own argument, as in SiLU.
bool only_gates_its_argument(int number, const Expr& body) {
  return std::ranges::all_of(body, [&](const Instruction& user) {
    const auto uses = [&](int value) { return std::ranges::count(user.args, value) > 0; };
    return !uses(number) || (applies(user, Fn::mul) && uses(body[number].args[0]));
  });
}

// The argument of `instruction` beside a float constant, and that constant, if it applies `fn` so.
std::optional<std::pair<int, double>> with_constant(const Instruction& instruction, Fn fn,
                                                    const Expr& body) {
  if (!applies(instruction, fn) || instruction.type != DType::f32) return std::nullopt;
  for (const int side : {1, 0}) {
    const Instruction& constant = body[instruction.args[side]];
    if (constant.kind == Kind::constant && (side == 1 || fn != Fn::div))
      return std::pair(instruction.args[1 - side], constant.real);
  }
  return std::nullopt;
}

// Whether it can turn an error in a float's last bit into a whole unit.
bool is_step(const Instruction& instruction, const Expr& body) {
  if (instruction.args.empty() || !is_float(body[instruction.args[0]].type)) return false;
  if (instruction.kind == Kind::cast) return is_integer(instruction.type);
  const Fn fn = instruction.fn;
  return instruction.kind == Kind::apply &&
         (fn == Fn::floor || fn == Fn::ceil || fn == Fn::round || fn == Fn::mod || fn == Fn::rem);
}

std::vector<Dim> offsets_of(const Dim& index, const Lanes& lanes) {
  std::vector<Dim> offsets;
  offsets.reserve(lanes.size());
  for (const auto& at : lanes) offsets.push_back(at_coordinates(index, at));
  return offsets;
}

}  // namespace

void unflatten(Dim position, const Shape& extents, const Axes& loops, std::vector<Dim>& at) {
  const auto outermost =
      std::ranges::find_if(extents, [](const Dim& extent) { return extent != 1; }) -
      extents.begin();
  for (auto i = std::ssize(extents) - 1; i >= outermost; --i) {
    at[loops[i]] = i == outermost ? position : mod(position, extents[i]);
    if (i > outermost) position = floor_div(position, extents[i]);
  }
}

std::string read_statistics(const Instruction& statistic, const Dim& offset, CodeWriter& out) {
  return fmt::format("read_statistics<{}>(b{} + {}, {})", statistic.integer, statistic.buffer,
                     out.index(offset), literal({.real = statistic.real}));
}

std::string literal(const Instruction& constant) {
  if (constant.type == DType::f32) {
    return fmt::format("__uint_as_float({:#x}U) /* {} */",
                       std::bit_cast<uint32_t>(static_cast<float>(constant.real)),
                       static_cast<float>(constant.real));
  }
  if (constant.type == DType::f64) {
    return fmt::format("__longlong_as_double({:#x}ULL) /* {} */",
                       std::bit_cast<uint64_t>(constant.real), constant.real);
  }
  return fmt::format("{}({:#x}ULL)", type_name(constant.type),
                     static_cast<uint64_t>(constant.integer));
}

int vector_width(const std::vector<Dim>& offsets, size_t first, DType dtype) {
  constexpr size_t kWidestAccess = 16;
  size_t run = 1;
  while (first + run < offsets.size() &&
         offsets[first + run] == offsets[first] + static_cast<int64_t>(run))
    ++run;
  auto width = static_cast<int>(std::bit_floor(std::min(run, kWidestAccess / size_of(dtype))));
  while (!offsets[first].is_multiple_of(width)) width /= 2;
  return width;
}

ExprEmitter::ExprEmitter(const Layer& layer, CodeWriter& out) : layer_(layer), out_(out) {
  const DType stored = layer.buffers[layer.store_buffer].dtype;
  // The order of a sum is open, so the level of a value next to a boundary is open after one.
  const bool sums = std::ranges::any_of(layer.body, [](const Instruction& instruction) {
    return instruction.kind == Kind::anchor || instruction.kind == Kind::reduce;
  });
  const auto is_open = [&](const Instruction& step) {
    return sums && (as_rounding(step, layer.body) || quantized_by(step, layer.body));
  };
  may_approximate_ = (is_float(stored) && size_of(stored) == 2) ||
                     (!layer.body.empty() && is_open(layer.body.back()) && is_8_bit(stored));
  for (const Instruction& instruction : layer.body) {
    const bool reads =
        instruction.reads() || instruction.kind == Kind::anchor ||
        std::ranges::any_of(instruction.args, [&](int arg) { return reads_data_[arg]; });
    reads_data_.push_back(reads);
    if (instruction.kind == Kind::store && size_of(layer.buffers[instruction.buffer].dtype) > 2)
      may_approximate_ = false;
    if (reads && is_step(instruction, layer.body) && !is_open(instruction))
      may_approximate_ = false;
  }
}

Names ExprEmitter::value(int instruction, const Lanes& lanes) {
  std::vector<bool> needed(instruction + 1);
  needed[instruction] = true;
  for (int i = instruction; i >= 0; --i) {
    if (!needed[i] || defined_.contains(i)) continue;
    for (const int arg : layer_.body[i].args) needed[arg] = true;
  }
  std::vector<Names> values(instruction + 1);
  for (int i = 0; i <= instruction; ++i) {
    if (needed[i]) values[i] = emit(i, values, lanes);
  }
  return values.back();
}

Names ExprEmitter::emit(int number, const std::vector<Names>& values, const Lanes& lanes) {
  if (const auto found = defined_.find(number); found != defined_.end()) {
    return found->second.size() == 1 ? Names(lanes.size(), found->second[0]) : found->second;
  }
  const Instruction& instruction = layer_.body[number];
  if (instruction.kind == Kind::load) {
    return load(instruction, lanes,
                instruction.args.empty() ? Names() : values[instruction.args[0]]);
  }
  if (instruction.kind == Kind::store) {
    write("store_pack", instruction.buffer, offsets_of(instruction.index, lanes),
          values[instruction.args[0]]);
    return values[instruction.args[0]];
  }
  if (Names rescaled = rescaled_levels(instruction, values); !rescaled.empty()) return rescaled;
  if (Names gates = gelu_gates(instruction, values); !gates.empty()) return gates;
  Names names;
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    Names args;
    for (const int arg : instruction.args) args.push_back(values[arg][lane]);
    names.push_back(out_.let(type_name(instruction.type), scalar(number, args, lanes[lane])));
  }
  return names;
}

// What a Q/DQ pair in the middle of an epilogue leaves. Empty if `product` is anything else.
Names ExprEmitter::rescaled_levels(const Instruction& product, const std::vector<Names>& values) {
  constexpr double kLargestScale = 0x1p64;
  if (!may_approximate_ || !applies(product, Fn::mul) ||
      !is_integer(layer_.buffers[layer_.store_buffer].dtype))
    return {};
  const std::optional<Rounding> rounding = as_rounding(layer_.body[product.args[0]], layer_.body);
  const Instruction& scale = layer_.body[product.args[1]];
  const bool is_modest =
      scale.kind == Kind::constant && scale.real < kLargestScale && scale.real > 1 / kLargestScale;
  if (!rounding || !reads_data_[rounding->value] || rounding->highest - rounding->lowest > 256 ||
      rounding->lowest != std::round(rounding->lowest) || !is_modest)
    return {};
  Names names;
  for (const std::string& value : values[rounding->value]) {
    names.push_back(out_.let(
        "f32",
        fmt::format("fast::rescaled_level({}, {}, {}, {})", value, out_.real(rounding->lowest),
                    out_.real(rounding->highest), out_.real(scale.real))));
  }
  return names;
}

// 1 + erf(x * scale), or the same with a division. Empty if `sum` is anything else.
Names ExprEmitter::gelu_gates(const Instruction& sum, const std::vector<Names>& values) {
  const Expr& body = layer_.body;
  const auto term = with_constant(sum, Fn::add, body);
  if (!may_approximate_ || !term || term->second != 1 || !applies(body[term->first], Fn::erf) ||
      !reads_data_[term->first])
    return {};
  const Instruction& argument = body[body[term->first].args[0]];
  const bool divides = applies(argument, Fn::div);
  const auto scaled = with_constant(argument, divides ? Fn::div : Fn::mul, body);
  const bool is_modest = scaled && scaled->second > 0.25 && scaled->second < 4;
  if (!is_modest) return {};
  const std::string scale = literal({.real = divides ? 1 / scaled->second : scaled->second});
  Names names;
  for (const std::string& x : values[scaled->first])
    names.push_back(out_.let("f32", fmt::format("fast::one_plus_erf({}, {})", x, scale)));
  return names;
}

std::string ExprEmitter::scalar(int number, const Names& args, const std::vector<Dim>& at) {
  const Instruction& instruction = layer_.body[number];
  switch (instruction.kind) {
    case Kind::constant:
      return instruction.type == DType::f32 ? out_.real(instruction.real) : literal(instruction);
    case Kind::index: return out_.index(at_coordinates(instruction.index, at));
    case Kind::cast:
      if (const auto level = levels_.find(args[0]);
          level != levels_.end() && instruction.via == DType::f32)
        return level->second;
      return fmt::format("widen(convert<{}>({}))", type_name(instruction.via), args[0]);
    case Kind::flag:
      out_.line(fmt::format("if ({}) b{}[0] = 1;", args[1], instruction.buffer));
      return args[0];
    case Kind::apply: return apply(number, args);
    case Kind::mean: return statistic(instruction, at) + ".mean";
    case Kind::inverse_deviation: return statistic(instruction, at) + ".inverse_deviation";
    default: SWAGE_UNREACHABLE();
  }
}

std::string ExprEmitter::statistic(const Instruction& instruction, const std::vector<Dim>& at) {
  const Dim offset = at_coordinates(instruction.index, at);
  const std::string known = known_statistics ? known_statistics(instruction, offset) : "";
  return known.empty() ? out_.let("Statistics", read_statistics(instruction, offset, out_)) : known;
}

std::string ExprEmitter::apply(int number, const Names& args) {
  const Instruction& instruction = layer_.body[number];
  const Fn fn = instruction.fn;
  // A position that is computed in floats must round to the same pixel on every device.
  if (fn == Fn::mul && is_float(instruction.type) && !reads_data_[number]) {
    return fmt::format("fn::exact_mul({})", fmt::join(args, ", "));
  }
  const bool has_fast_form = fn == Fn::div || fn == Fn::exp || fn == Fn::sigmoid ||
                             fn == Fn::tanh || fn == Fn::erf ||
                             as_rounding(instruction, layer_.body);
  if (!has_fast_form || !may_approximate_ || !reads_data_[number] || instruction.type != DType::f32)
    return call(fn, args);
  // SiLU's values reach -0.28 at least, so the error is a small part of a level.
  const DType stored = layer_.buffers[layer_.store_buffer].dtype;
  const auto is_wide_store = [](const Instruction& each) { return each.kind == Kind::store; };
  if (fn == Fn::sigmoid && is_integer(stored) && only_gates_its_argument(number, layer_.body) &&
      std::ranges::none_of(layer_.body, is_wide_store))
    return fmt::format("fast::coarse_sigmoid({})", args[0]);
  const Instruction& last = layer_.body[instruction.args.back()];
  if (fn == Fn::div && last.kind == Kind::constant &&
      std::isnormal(static_cast<float>(1 / last.real))) {
    return fmt::format("{} * {}", args[0], literal({.real = 1 / last.real}));
  }
  return fmt::format("fast::{}({})", to_text(fn), fmt::join(args, ", "));
}

Names ExprEmitter::load(const Instruction& instruction, const Lanes& lanes, const Names& shifts) {
  const std::vector<Dim> offsets = offsets_of(instruction.index, lanes);
  const bool one_shift = std::ranges::adjacent_find(shifts, std::not_equal_to()) == shifts.end();
  Names names;
  while (names.size() < offsets.size()) {
    const Dim& offset = offsets[names.size()];
    int width = vector_width(offsets, names.size(), layer_.buffers[instruction.buffer].dtype);
    if (!shifts.empty())
      width = one_shift ? std::gcd(width, static_cast<int>(instruction.integer % width)) : 1;
    std::string pack = fetched && shifts.empty() ? fetched(instruction.buffer, offset, width) : "";
    if (pack.empty()) {
      const std::string shift = shifts.empty() ? "" : " + " + shifts[names.size()];
      pack = out_.let("auto", fmt::format("load_pack<{}>(b{} + {}{})", width, instruction.buffer,
                                          out_.index(offset), shift));
    }
    for (int lane = 0; lane < width; ++lane) {
      names.push_back(fmt::format("{}[{}]", pack, lane));
      if (is_8_bit(instruction.type))
        levels_[names.back()] = fmt::format("{}.level({})", pack, lane);
    }
  }
  return names;
}

std::pair<std::string_view, Names> ExprEmitter::stored_value(const Lanes& lanes) {
  const DType stored = layer_.buffers[layer_.store_buffer].dtype;
  const Instruction& last = layer_.body.back();
  const std::optional<int> unrounded =
      last.via == stored ? quantized_by(last, layer_.body) : std::nullopt;
  return {unrounded && is_integer(stored) ? "store_levels" : "store_pack",
          value(unrounded.value_or(static_cast<int>(layer_.body.size()) - 1), lanes)};
}

void ExprEmitter::store(const Lanes& lanes) {
  const auto [function, names] = stored_value(lanes);
  write(function, layer_.store_buffer, offsets_of(layer_.store_index, lanes), names);
}

void ExprEmitter::store_at(std::string_view to, const Lanes& lanes) {
  const auto [function, names] = stored_value(lanes);
  out_.line(fmt::format("{}({}, {{{}}});", function, to, fmt::join(names, ", ")));
}

void ExprEmitter::write(std::string_view function, int buffer, const std::vector<Dim>& offsets,
                        const Names& names) {
  for (size_t first = 0; first < names.size();) {
    const int width = vector_width(offsets, first, layer_.buffers[buffer].dtype);
    out_.line(fmt::format("{}(b{} + {}, {{{}}});", function, buffer, out_.index(offsets[first]),
                          fmt::join(std::span(names).subspan(first, width), ", ")));
    first += width;
  }
}

}  // namespace swage::cuda
