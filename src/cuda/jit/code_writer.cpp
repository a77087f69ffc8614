#include "cuda/jit/code_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/check.h"
#include "layer/symbols.h"

namespace swage::cuda {
namespace {

constexpr double kLargestNarrow = 0x7F00'0000;

// An upper bound on the magnitude of every partial result.
double magnitude(const Dim& dim) {
  double sum = std::abs(static_cast<double>(dim.constant_term()));
  for (const Dim::Term& term : dim.terms()) {
    double value = std::abs(static_cast<double>(term.coefficient));
    for (const AtomPtr& factor : term.factors) {
      value *= static_cast<double>(std::max({factor->range.max, -factor->range.min, int64_t{1}}));
    }
    sum += value;
  }
  return sum;
}

// The bits of the FP32 constants in an 8-bit layer's arithmetic, except those that simplify it.
std::vector<uint32_t> scales_of(const Layer& layer) {
  std::vector<uint32_t> scales;
  if (!has_8_bit_buffer(layer)) return scales;
  for (const Layer& part : layer.parts) {
    for (const uint32_t bits : scales_of(part)) {
      if (std::ranges::count(scales, bits) == 0) scales.push_back(bits);
    }
  }
  for (const Instruction& user : layer.body) {
    if (user.kind != Instruction::Kind::apply || user.type != DType::f32) continue;
    if (user.fn != Fn::mul && user.fn != Fn::add && user.fn != Fn::sub && user.fn != Fn::min &&
        user.fn != Fn::max)
      continue;
    for (const int arg : user.args) {
      const Instruction& operand = layer.body[arg];
      if (operand.kind != Instruction::Kind::constant || operand.real == 0 || operand.real == 1)
        continue;
      const auto bits = std::bit_cast<uint32_t>(static_cast<float>(operand.real));
      if (std::ranges::count(scales, bits) == 0) scales.push_back(bits);
    }
  }
  return scales;
}

}  // namespace

std::string type_name(DType dtype) { return std::string(to_string(dtype)); }

std::string_view index_type(const Dim& dim) {
  return magnitude(dim) <= kLargestNarrow ? "i32" : "i64";
}

Parameters::Parameters(const Layer& layer) : scales_(scales_of(layer)) {
  for (const BufferUse& buffer : layer.buffers) buffers_.push_back(buffer.dtype);
  for (const auto& [name, range] : symbols_of(layer)) sizes_.push_back(Dim::symbol(name, range));
}

std::string Parameters::size_name(const std::string& symbol) const {
  const auto found = std::ranges::find(sizes_, Dim::symbol(symbol));
  SWAGE_ASSERT(found != sizes_.end());
  return fmt::format("d{}", found - sizes_.begin());
}

std::vector<Dim> Parameters::sizes() const {
  std::vector<Dim> all = sizes_;
  for (const uint32_t bits : scales_) all.emplace_back(int64_t{bits});
  return all;
}

std::string Parameters::real(float value) const {
  const auto bits = std::bit_cast<uint32_t>(value);
  const auto found = std::ranges::find(scales_, bits);
  if (found == scales_.end()) return fmt::format("__uint_as_float({:#x}U) /* {} */", bits, value);
  return fmt::format("__uint_as_float(scale{})", found - scales_.begin());
}

std::string Parameters::declarations(std::string_view separator) const {
  std::vector<std::string> all;
  all.reserve(buffers_.size() + sizes_.size() + scales_.size() + 1);
  for (size_t i = 0; i < buffers_.size(); ++i)
    all.push_back(fmt::format("{}* b{}", type_name(buffers_[i]), i));
  for (size_t i = 0; i < sizes_.size(); ++i) all.push_back(fmt::format("i64 d{}", i));
  for (size_t i = 0; i < scales_.size(); ++i) all.push_back(fmt::format("i64 scale{}", i));
  all.emplace_back("Hints hints");
  return fmt::format("{}", fmt::join(all, separator));
}

std::string Parameters::names() const {
  std::vector<std::string> all;
  all.reserve(buffers_.size() + sizes_.size() + scales_.size() + 1);
  for (size_t i = 0; i < buffers_.size(); ++i) all.push_back(fmt::format("b{}", i));
  for (size_t i = 0; i < sizes_.size(); ++i) all.push_back(fmt::format("d{}", i));
  for (size_t i = 0; i < scales_.size(); ++i) all.push_back(fmt::format("scale{}", i));
  all.emplace_back("hints");
  return fmt::format("{}", fmt::join(all, ", "));
}

void CodeWriter::line(std::string_view text) {
  text_.append(2 * scopes_.size(), ' ').append(text) += '\n';
}

void CodeWriter::open(std::string_view header) {
  line(std::string(header) + " {");
  scopes_.emplace_back();
}

void CodeWriter::close() {
  scopes_.pop_back();
  line("}");
}

std::string CodeWriter::let(std::string_view type, const std::string& expression) {
  std::string key = std::string(type) + ' ' + expression;
  for (const auto& scope : scopes_) {
    if (const auto found = scope.find(key); found != scope.end()) return found->second;
  }
  std::string name = fresh_name();
  line(fmt::format("const {} {} = {};", type, name, expression));
  return scopes_.back()[std::move(key)] = std::move(name);
}

Dim CodeWriter::variable(std::string name, const Dim& extent) {
  variables_.push_back(std::move(name));
  return Dim::coordinate(static_cast<int>(variables_.size()) - 1, extent);
}

std::string CodeWriter::index(const Dim& dim) {
  const std::string_view type = index_type(dim);
  const std::string_view suffix = type == "i64" ? "LL" : "";
  std::string sum;
  for (const Dim::Term& term : dim.terms()) {
    std::vector<std::string> factors;
    if (term.coefficient != 1 || type == "i64")
      factors.push_back(fmt::format("{}{}", term.coefficient, suffix));
    for (const AtomPtr& factor : term.factors) factors.push_back(atom(*factor));
    sum += fmt::format("{}{}", sum.empty() ? "" : " + ", fmt::join(factors, " * "));
  }
  std::string constant = fmt::format("{}{}", dim.constant_term(), suffix);
  if (sum.empty()) return constant;
  if (sum.find(' ') != std::string::npos) sum = let(type, sum);
  return dim.constant_term() == 0 ? sum : fmt::format("({} + {})", sum, constant);
}

std::string CodeWriter::atom(const Atom& atom) {
  if (atom.kind == Atom::Kind::coordinate) return variables_.at(atom.loop);
  const bool narrow =
      std::in_range<int32_t>(atom.range.min) && std::in_range<int32_t>(atom.range.max);
  const std::string_view result = narrow ? "i32" : "i64";
  if (atom.kind == Atom::Kind::symbol) return let(result, parameters_.size_name(atom.name));

  const int bits = index_type(atom.left) == "i32" && index_type(atom.right) == "i32" ? 32 : 64;
  const std::string left = index(atom.left);
  const std::string right = index(atom.right);
  if (atom.kind == Atom::Kind::min || atom.kind == Atom::Kind::max) {
    return let(result,
               fmt::format("fn::{}<i{}>({}, {})", atom.kind == Atom::Kind::min ? "min" : "max",
                           bits, left, right));
  }
  const bool quotient = atom.kind == Atom::Kind::floor_div;
  if (atom.left.min() >= 0 && atom.right.min() > 0) {
    return let(result,
               fmt::format("u{0}({1}) {2} u{0}({3})", bits, left, quotient ? '/' : '%', right));
  }
  return let(result, fmt::format("floor_{}<i{}>({}, {})", quotient ? "quotient" : "remainder", bits,
                                 left, right));
}

}  // namespace swage::cuda
