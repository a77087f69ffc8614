#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

#include "base/fields.h"
#include "ir/text.h"
#include "ops/constant.h"
#include "ops/input.h"
#include "ops/loop.h"
#include "ops/pointwise.h"

namespace swage {
namespace {

constexpr int64_t kMostInlineElements = 16;

std::string element_text(const Tensor& tensor, int64_t position) {
  if (!is_float(tensor.dtype())) return to_text(tensor.integer(position));
  const double value = tensor.real(position);
  if (tensor.dtype() == DType::f64) return to_text(value);
  // The parser reads a double and rounds it, which for a few floats needs more digits.
  std::string shortest = fmt::format("{}", static_cast<float>(value));
  return static_cast<float>(from_text<double>(shortest)) == value ? shortest : to_text(value);
}

void collect_dimensions(const Graph& graph, std::map<std::string, Range>& ranges) {
  const auto collect = [&](const Dim& dim) {
    dim.for_each_leaf([&](const Atom& atom) { ranges.try_emplace(atom.name, atom.range); });
  };
  for (const auto& node : graph.nodes) {
    for (const TensorType& type : node->types) {
      for (const Dim& dim : type.shape) collect(dim);
    }
    for (const Symbol& symbol : node->op.defined_sizes()) collect(symbol.dim());
    if (const auto* loop = node->op.as<op::Loop>()) collect(loop->counter.dim());
    for (const Graph* body : node->op.bodies()) collect_dimensions(*body, ranges);
  }
  for (const auto& [key, requirement] : graph.requirements) {
    collect(requirement.left);
    collect(requirement.right);
  }
}

// Prints one graph, whose values have names of their own.
class Printer {
 public:
  Printer(WeightTable* weights, std::string indent)
      : weights_(weights), indent_(std::move(indent)) {}

  std::string print(const Graph& graph) && {
    for (const auto& [key, requirement] : graph.requirements) {
      out_ += fmt::format("{}require {}\n", indent_, to_text(requirement));
    }
    for (const Port& port : graph.inputs) print_input(port);
    for (const auto& node : graph.nodes) {
      if (!node->op.is<op::Input>()) print_node(*node);
    }
    for (const Port& port : graph.outputs) {
      out_ +=
          fmt::format("{}output {} = {}", indent_, quote_name(port.name), names_.at(port.value));
      end_port(port);
    }
    return std::move(out_);
  }

 private:
  void print_input(const Port& port) {
    input_names_.insert(port.name);
    const std::string& name = names_[port.value] = "%" + quote_name(port.name);
    out_ += fmt::format("{}input {}: {}", indent_, name, to_string(port.value.type()));
    end_port(port);
  }

  void end_port(const Port& port) {
    if (port.channels_last) out_ += " channels_last";
    if (!port.values.empty()) out_ += " values " + to_text(port.values);
    out_ += '\n';
  }

  void print_node(Node& node) {
    out_ += indent_;
    for (int i = 0; i < std::ssize(node.types); ++i) {
      while (input_names_.contains(std::to_string(next_number_))) ++next_number_;
      out_ += i > 0 ? ", " : "";
      out_ += names_[node.value(i)] = fmt::format("%{}", next_number_++);
    }
    out_ += node.types.empty() ? "do " : " = ";
    if (const auto* constant = node.op.as<op::Constant>()) {
      print_constant(constant->value);
    } else {
      print_call(node);
    }
    if (node.precision != Precision::fp32) out_ += " " + to_text(node.precision);
    if (!node.sources.empty()) out_ += " from " + to_text(node.sources);
    out_ += '\n';
  }

  void print_call(const Node& node) {
    const auto* pointwise = node.op.as<op::Pointwise>();
    out_ += pointwise ? to_text(pointwise->fn) : to_text(node.op);
    out_ += '(';
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      out_.append(i > 0 ? ", " : "").append(names_.at(node.inputs[i]));
    }
    out_ += ')';
    for (const Graph* body : node.op.bodies()) {
      out_ += fmt::format(" {{\n{}{}}}", Printer(weights_, indent_ + "  ").print(*body), indent_);
    }
    for (size_t i = 0; i < node.types.size(); ++i) {
      out_.append(i > 0 ? ", " : " : ").append(to_string(node.types[i]));
    }
  }

  void print_constant(const Tensor& tensor) {
    out_ += fmt::format("constant {} ", describe(tensor));
    if (weights_ && tensor.size() > kMostInlineElements) {
      out_ += fmt::format("@{}", weights_->add(tensor));
      return;
    }
    out_ += '[';
    for (int64_t i = 0; i < tensor.size(); ++i) {
      out_.append(i > 0 ? ", " : "").append(element_text(tensor, i));
    }
    out_ += ']';
  }

  WeightTable* weights_;
  std::string indent_, out_;
  std::unordered_map<Value, std::string> names_;
  std::unordered_set<std::string> input_names_;
  int next_number_ = 0;
};

}  // namespace

std::string print_graph(const Graph& graph, WeightTable* weights) {
  std::map<std::string, Range> ranges;
  collect_dimensions(graph, ranges);
  std::string text;
  for (const auto& [name, range] : ranges) {
    text += fmt::format("dim {} {}\n", quote_name(name), to_text(range));
  }
  return text + Printer(weights, "").print(graph);
}

}  // namespace swage
