// Einsum, as a chain of matrix products from left to right.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "onnx/formula.h"
#include "onnx/operators.h"

namespace swage::onnx {
namespace {

// A letter, or for the axes of an ellipsis -1 for the last, -2 for the one before it, and so on.
using Labels = std::vector<int>;

constexpr std::string_view kEllipsis = "...";

struct Operand {
  Wire value;
  Labels labels;

  int axis(int label) const {
    return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
  }
  bool has(int label) const { return axis(label) < value.rank(); }

  Shape extents(const Labels& some) const {
    Shape shape;
    for (const int label : some) shape.push_back(has(label) ? value.shape()[axis(label)] : 1);
    return shape;
  }

  // With its axes in this order, and an extent of 1 for each label that it lacks.
  Wire arranged(const Labels& order) const {
    Axes perm;
    for (const int label : order) {
      if (has(label)) perm.push_back(axis(label));
    }
    return value.builder->reshape(value.builder->transpose(value, perm), extents(order));
  }
};

bool contains(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Labels operator+(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Labels letters(std::string_view text) {
  for (const char letter : text) {
    if (std::isalpha(static_cast<unsigned char>(letter)) != 0) continue;
    throw_invalid(fmt::format("its equation has '{}' where a letter must be", letter));
  }
  return {text.begin(), text.end()};
}

Labels parse_term(std::string_view term, int ellipsis_rank) {
  const size_t dots = term.find(kEllipsis);
  if (dots == std::string_view::npos) return letters(term);
  Labels labels = letters(term.substr(0, dots));
  for (int label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
  return labels + letters(term.substr(dots + kEllipsis.size()));
}

std::vector<Operand> parse_operands(const Call& call, std::string_view terms) {
  const std::vector<Value> inputs = call.inputs();
  if (std::ranges::count(terms, ',') + 1 != std::ssize(inputs)) {
    throw_invalid(fmt::format("it has {} inputs, but its equation has '{}'", inputs.size(), terms));
  }
  std::vector<Operand> operands;
  for (const Value& input : inputs) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    Labels labels = parse_term(term, input.rank() - static_cast<int>(parse_term(term, 0).size()));
    if (std::ssize(labels) != input.rank()) {
      throw_invalid(fmt::format("the term '{}' does not fit {}", term, to_string(input.type())));
    }
    operands.push_back({call.builder().wire(input), std::move(labels)});
  }
  return operands;
}

// Without a term, the result has the ellipsis and then the letters that appear once, in order.
Labels parse_result(std::optional<std::string_view> term, const std::vector<Operand>& operands) {
  std::map<int, int> counts;
  for (const Operand& operand : operands) {
    for (const int label : operand.labels) ++counts[label];
  }
  Labels labels;
  if (!term) {
    for (const auto& [label, count] : counts) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }
  labels = parse_term(*term, counts.empty() ? 0 : -counts.begin()->first);
  for (const int label : labels) {
    if (counts.contains(label) && std::ranges::count(labels, label) == 1) continue;
    throw_invalid(fmt::format("the result '{}' repeats a letter, or has one of no input", *term));
  }
  return labels;
}

// Takes the diagonals, and drops the axes of extent 1, which broadcast.
void simplify(Operand& operand) {
  Builder& b = *operand.value.builder;
  Wire& x = operand.value;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const int first = operand.axis(operand.labels[axis]);
    if (first != axis) {
      b.require_equal(x.shape()[first], x.shape()[axis], "the extents of a diagonal");
      x = b.gather(x, {axis}, {positions_along(b, x.shape()[first], first, x.rank())});
    }
    if (x.shape()[axis] != 1) continue;
    x = b.squeeze(x, {axis});
    operand.labels.erase(operand.labels.begin() + axis);
  }
}

Operand summed_to(const Operand& operand, const Labels& needed) {
  Ints axes;
  Labels kept;
  for (const int label : operand.labels) {
    if (contains(needed, label)) {
      kept.push_back(label);
    } else {
      axes.push_back(operand.axis(label));
    }
  }
  return {operand.value.builder->reduce(Reduction::sum, operand.value, axes, false), kept};
}

// Each label of either operand is needed, or else is one of the other too.
Operand contract(const Operand& left, const Operand& right, const Labels& needed) {
  Builder& b = *left.value.builder;
  Labels batch;
  Labels rows;
  Labels depth;
  for (const int label : left.labels) {
    (!right.has(label) ? rows : contains(needed, label) ? batch : depth).push_back(label);
  }
  Labels columns = right.labels;
  std::erase_if(columns, [&](int label) { return left.has(label); });
  const Labels labels = batch + rows + columns;
  if (depth.empty()) return {left.arranged(labels) * right.arranged(labels), labels};

  for (const int label : depth) {
    b.require_equal(left.extents({label})[0], right.extents({label})[0],
                    "the extents of two axes of one label");
  }
  const auto matrices = [&](const Operand& operand, const Labels& down, const Labels& across) {
    const Shape matrix = {product(operand.extents(down)), product(operand.extents(across))};
    return b.reshape(operand.arranged(batch + down + across),
                     joined(operand.extents(batch), matrix));
  };
  const Wire left_matrices = matrices(left, rows, depth);
  const Wire sums = b.matmul(left_matrices, matrices(right, depth, columns));
  const Shape leading(sums.shape().begin(), sums.shape().end() - 2);
  return {b.reshape(sums, joined(joined(leading, left.extents(rows)), right.extents(columns))),
          labels};
}

Value einsum(Call& call) {
  if (!call.has("equation")) throw_invalid("its attribute 'equation' is missing");
  std::string text(call.text("equation", ""));
  std::erase(text, ' ');
  const std::string_view equation = text;
  const size_t arrow = equation.find("->");
  std::vector<Operand> operands = parse_operands(call, equation.substr(0, arrow));
  const Labels result = parse_result(
      arrow == std::string_view::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)),
      operands);
  std::ranges::for_each(operands, simplify);
  Operand total = operands.front();
  for (size_t next = 1; next < operands.size(); ++next) {
    Labels needed = result;
    for (const Operand& later : std::span(operands).subspan(next + 1))
      needed = needed + later.labels;
    const Operand left = summed_to(total, needed + operands[next].labels);
    total = contract(left, summed_to(operands[next], needed + left.labels), needed);
  }
  return summed_to(total, result).arranged(result);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Einsum", 12, einsum, "Operands are contracted from left to right."},
});

}  // namespace

std::span<const Operator> einsum_operators() { return kOperators; }

}  // namespace swage::onnx
