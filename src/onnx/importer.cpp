#include "onnx/importer.h"

#include <fmt/core.h>

#include "base/check.h"
#include "onnx/element_type.h"
#include "onnx/scope.h"

namespace swage::onnx {
namespace {

// Declared shapes are not checked: they are often stale in a model whose inputs were edited.
void expect_declared_type(const ValueInfo& output, Value value) {
  const std::optional<DType> declared = find_dtype(output.element_type);
  if (!declared || *declared == value.dtype()) return;
  throw InputError({.cause = fmt::format("it is declared as {}, but the graph computes {}",
                                         to_string(*declared), to_string(value.type())),
                    .cure = "correct its declared type, or add a Cast node"});
}

}  // namespace

Graph import_graph(const Model& model, const Types& input_types, const InputValues& values) {
  Graph graph;
  Frame frame(graph);
  Scope scope(model, frame);
  const std::vector<ValueInfo> inputs = free_inputs(model.graph);
  SWAGE_ASSERT(inputs.size() == input_types.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string name(inputs[i].name);
    const Value input = graph.add_input(name, input_types[i]);
    scope.define(inputs[i].name, input);
    if (values.contains(name)) frame.builder().offer_values(input, values.at(name));
  }
  scope.lower_nodes();
  for (const ValueInfo& output : model.graph.outputs) {
    located([&] { return fmt::format("output '{}'", output.name); },
            [&] {
              const Value value = scope.value_of(output.name);
              expect_declared_type(output, value);
              graph.add_output(std::string(output.name), value);
            });
  }
  graph.remove_dead_nodes();
  return graph;
}

}  // namespace swage::onnx
