#include "onnx/call.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "onnx/scope.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

using Kind = Attribute::Kind;

std::string_view kind_name(Kind kind) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"undefined", "float", "integer", "string", "tensor", "graph", "type"});
  return kNames[static_cast<size_t>(kind)];
}

template <class T>
const T& only_value(std::string_view name, const std::vector<T>& values) {
  if (values.size() == 1) return values.front();
  throw_invalid(
      fmt::format("its attribute '{}' has {} values, but takes one", name, values.size()));
}

bool is_named(const Names& names, int index) {
  return index < std::ssize(names) && !names[index].empty();
}

}  // namespace

void throw_invalid(std::string cause) {
  throw InputError({.cause = std::move(cause),
                    .cure = "make the node agree with ONNX's definition of its operator, or export "
                            "the model again"});
}

bool NodeView::has_input(int index) const { return is_named(node_.inputs, index); }
bool NodeView::has_output(int index) const { return is_named(node_.outputs, index); }

const Attribute* NodeView::find(std::string_view name) const {
  const auto found = std::ranges::find(node_.attributes, name, &Attribute::name);
  return found == node_.attributes.end() ? nullptr : &*found;
}

const Attribute& NodeView::require(std::string_view name, Kind kind) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) throw_invalid(fmt::format("its attribute '{}' is missing", name));
  if (attribute->kind == kind) return *attribute;
  throw_invalid(fmt::format("its attribute '{}' is of type {}, but must be of type {}", name,
                            kind_name(attribute->kind), kind_name(kind)));
}

int64_t NodeView::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : only_value(name, integers(name));
}

bool NodeView::flag(std::string_view name, bool fallback) const {
  return has(name) ? integer(name) != 0 : fallback;
}

double NodeView::real(std::string_view name, std::optional<double> fallback) const {
  return fallback && !has(name) ? *fallback : only_value(name, reals(name));
}

std::string_view NodeView::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? only_value(name, require(name, Kind::text).texts) : fallback;
}

const Ints& NodeView::integers(std::string_view name) const {
  return require(name, Kind::integer).integers;
}

const std::vector<float>& NodeView::reals(std::string_view name) const {
  return require(name, Kind::real).reals;
}

const TensorProto& NodeView::tensor(std::string_view name) const {
  return only_value(name, require(name, Kind::tensor).tensors);
}

const Names& NodeView::texts(std::string_view name) const {
  return require(name, Kind::text).texts;
}

const GraphProto& NodeView::graph(std::string_view name) const {
  return only_value(name, require(name, Kind::graph).graphs);
}

Call::Call(const NodeView& node, Scope& scope, std::vector<Value> inputs)
    : NodeView(node),
      scope_(scope),
      builder_(scope.frame().builder()),
      inputs_(std::move(inputs)),
      outputs_(this->node().outputs.size()) {}

Wire Call::input(int index) const {
  if (has_input(index)) return builder_.wire(inputs_[index]);
  throw_invalid(fmt::format("its input {} (counting from 0) is missing", index));
}

std::vector<Value> Call::inputs() const {
  std::vector<Value> all = {input(0)};
  for (int index = 1; index < std::ssize(inputs_); ++index) all.push_back(input(index));
  return all;
}

Wire Call::scalar_input(int index) const {
  const Wire value = input(index);
  if (product(value.shape()) == 1) return builder_.reshape(value, {});
  throw_invalid(fmt::format("its input '{}' is {}, but must be a scalar", node().inputs[index],
                            to_string(value.type())));
}

std::vector<Dim> Call::sizes_input(int index, std::string_view role) const {
  const Wire value = input(index);
  // Some exporters write an empty list as floats.
  if (product(value.shape()) == 0) return {};
  if (!is_integer(value.dtype())) {
    throw_invalid(fmt::format("its input '{}' ({}) is {}, but must hold integers",
                              node().inputs[index], role, to_string(value.type())));
  }
  return sizes_from(value, index, role);
}

std::vector<Dim> Call::sizes_from(Value value, int index, std::string_view role) const {
  if (auto sizes = builder_.read_sizes(value)) return std::move(*sizes);
  throw UnsupportedError(
      {.cause = fmt::format(
           "its input '{}' ({}) is not a short list whose bounds are known at build time",
           node().inputs[index], role),
       .cure = "give the model's input that decides it a range, with --values NAME=MIN,OPT,MAX "
               "(`values` in Python and C++), or bound it in the model with a Min or Clip node"});
}

Ints Call::integers_input(int index, std::string_view role) const {
  const std::vector<Dim> sizes = sizes_input(index, role);
  if (!is_static(sizes)) throw_not_known(index, role);
  return evaluate(sizes);
}

const Tensor& Call::constant_input(int index, std::string_view role) const {
  if (const Tensor* tensor = known_constant(input(index))) return *tensor;
  throw_not_known(index, role);
}

std::vector<Dim> Call::sizes_parameter(std::string_view name, int index) const {
  return has(name) ? to_shape(integers(name)) : sizes_input(index, name);
}

Ints Call::integers_parameter(std::string_view name, int index) const {
  return has(name) ? integers(name) : integers_input(index, name);
}

void Call::set_output(int index, Value value) {
  if (has_output(index)) outputs_[index] = value;
}

void Call::throw_not_known(int index, std::string_view role) const {
  throw UnsupportedError(
      {.cause = fmt::format("its input '{}' ({}) is not a short list that is known at build time",
                            node().inputs[index], role),
       .cure = "make that input a constant of the model"});
}

}  // namespace swage::onnx
