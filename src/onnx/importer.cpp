#include "onnx/importer.h"

#include <fmt/core.h>

#include <unordered_map>

#include "base/check.h"
#include "onnx/element_type.h"
#include "onnx/folding_builder.h"
#include "onnx/operators.h"
#include "onnx/tensor_data.h"
#include "ops/constant.h"

namespace swage::onnx {
namespace {

// Turns the nodes of one ONNX graph into primitives, and knows the value of each name.
class Importer {
 public:
  Importer(const GraphProto& source, int64_t opset, Graph& target)
      : opset_(opset), builder_(target) {
    for (const TensorProto& weight : source.initializers) weights_[weight.name] = &weight;
  }

  void define(std::string_view name, Value value) { values_[name] = value; }

  // A weight is loaded when it is first read, so that its faults name that node.
  Value value_of(std::string_view name) {
    Value& value = values_[name];
    if (!value) value = builder_.graph().add(op::Constant{load_tensor(*weights_.at(name))}, {});
    return value;
  }

  void lower(const NodeProto& node) {
    std::vector<Value> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string_view name : node.inputs) {
      inputs.push_back(name.empty() ? Value{} : value_of(name));
    }
    builder_.set_source(source_name(node));
    Call call({node, opset_}, builder_, std::move(inputs));
    call.set_output(0, find_operator(node.op_type)->lower(call));
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const std::string_view name = node.outputs[index];
      if (name.empty()) continue;
      if (!call.outputs()[index]) {
        throw_invalid(fmt::format("it names the output '{}', but {} has no output {}", name,
                                  node.op_type, index));
      }
      define(name, call.outputs()[index]);
    }
  }

 private:
  int64_t opset_;
  FoldingBuilder builder_;
  std::unordered_map<std::string_view, const TensorProto*> weights_;
  std::unordered_map<std::string_view, Value> values_;
};

// Declared shapes are not checked: they are often stale in a model whose inputs were edited.
void expect_declared_type(const ValueInfo& output, Value value) {
  const std::optional<DType> declared = find_dtype(output.element_type);
  if (!declared || *declared == value.dtype()) return;
  throw InputError({.cause = fmt::format("it is declared as {}, but the graph computes {}",
                                         to_string(*declared), to_string(value.type())),
                    .cure = "correct its declared type, or add a Cast node"});
}

}  // namespace

Graph import_graph(const Model& model, const Types& input_types) {
  Graph graph;
  Importer importer(model.graph, model.opset, graph);
  const std::vector<ValueInfo> inputs = free_inputs(model.graph);
  SWAGE_ASSERT(inputs.size() == input_types.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    importer.define(inputs[i].name, graph.add_input(std::string(inputs[i].name), input_types[i]));
  }
  for (const NodeProto& node : model.graph.nodes) {
    located([&] { return describe(node); }, [&] { importer.lower(node); });
  }
  for (const ValueInfo& output : model.graph.outputs) {
    located([&] { return fmt::format("output '{}'", output.name); },
            [&] {
              const Value value = importer.value_of(output.name);
              expect_declared_type(output, value);
              graph.add_output(std::string(output.name), value);
            });
  }
  graph.remove_dead_nodes();
  return graph;
}

}  // namespace swage::onnx
