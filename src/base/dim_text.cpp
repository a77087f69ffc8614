// The text form of a dimension: `2*batch*div(height + 1, 2) - #0`.

#include <algorithm>
#include <array>
#include <limits>

#include "base/dim.h"
#include "base/scanner.h"
#include "swage/error.h"

namespace swage {
namespace {

struct Function {
  Atom::Kind kind;
  std::string_view name;
  Dim (*apply)(const Dim&, const Dim&);
};

constexpr std::array<Function, 4> kFunctions = {{{Atom::Kind::floor_div, "div", floor_div},
                                                 {Atom::Kind::mod, "mod", mod},
                                                 {Atom::Kind::min, "min", min},
                                                 {Atom::Kind::max, "max", max}}};

std::string text_of(const Atom& atom) {
  if (atom.kind == Atom::Kind::symbol) return quote_name(atom.name);
  if (atom.kind == Atom::Kind::coordinate) return "#" + std::to_string(atom.loop);
  const auto* function = std::ranges::find(kFunctions, atom.kind, &Function::kind);
  return std::string(function->name) + "(" + atom.left.str() + ", " + atom.right.str() + ")";
}

void append_term(std::string& out, int64_t coefficient, std::span<const AtomPtr> factors) {
  std::string number = std::to_string(coefficient);
  if (!out.empty()) {
    const bool subtract = coefficient < 0 && coefficient != std::numeric_limits<int64_t>::min();
    out += subtract ? " - " : " + ";
    if (subtract) number.erase(0, 1);
  }
  const char* separator = "";
  if (number != "1" || factors.empty()) {
    out += number;
    separator = "*";
  }
  for (const AtomPtr& factor : factors) {
    out.append(separator).append(factor->text);
    separator = "*";
  }
}

Dim read_sum(Scanner& in);

constexpr int64_t kAnyExtent = int64_t{1} << 40;

Dim read_factor(Scanner& in) {
  const Scanner::Nesting nesting(in);
  if (const char next = in.peek(); next == '-' || (next >= '0' && next <= '9')) return in.integer();
  if (in.accept("(")) {
    const Dim inner = read_sum(in);
    in.expect(")");
    return inner;
  }
  if (in.accept("#")) {
    // The text does not give a loop's extent.

    const int64_t loop = in.integer();
    if (loop < 0 || loop > kLargestExtent) in.fail("there is no such loop");
    return Dim::coordinate(static_cast<int>(loop), kAnyExtent);
  }
  const std::string name = in.name();
  const auto* function = std::ranges::find(kFunctions, name, &Function::name);
  if (function != kFunctions.end() && in.accept("(")) {
    const Dim left = read_sum(in);
    in.expect(",");
    const Dim right = read_sum(in);
    in.expect(")");
    return function->apply(left, right);
  }
  // Nothing may simplify by a range that the text does not give: a size from data can be negative.
  constexpr Range kAnyValue = {-kAnyExtent, 1, kAnyExtent};
  const auto declared = in.symbols.find(name);
  return Dim::symbol(name, declared == in.symbols.end() ? kAnyValue : declared->second);
}

Dim read_product(Scanner& in) {
  Dim value = read_factor(in);
  while (in.accept("*")) value *= read_factor(in);
  return value;
}

Dim read_sum(Scanner& in) {
  Dim value = read_product(in);
  while (true) {
    if (in.accept("+")) {
      value += read_product(in);
    } else if (in.accept("- ")) {
      value = value - read_product(in);
    } else {
      return value;
    }
  }
}

}  // namespace

Dim Dim::from_atom(Atom atom) {
  constexpr size_t kLongestText = 1 << 16;
  atom.text = text_of(atom);
  if (atom.text.size() > kLongestText) {
    throw UnsupportedError({.cause = "the arithmetic on a varying size is too deeply nested",
                            .cure = "give the inputs fixed shapes"});
  }
  return from_terms({{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

std::string Dim::str() const {
  std::string out;
  for (const Term& term : terms()) append_term(out, term.coefficient, term.factors);
  if (constant_ != 0 || out.empty()) append_term(out, constant_, {});
  return out;
}

std::string to_string(const Shape& shape) {
  std::string out = "[";
  for (const Dim& dim : shape) out += (out.size() > 1 ? ", " : "") + dim.str();
  return out + "]";
}

void write_text(std::string& out, const Dim& dim) { out += dim.str(); }
void read_text(Scanner& in, Dim& dim) { dim = read_sum(in); }

}  // namespace swage
