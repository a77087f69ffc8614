#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ir/builder.h"
#include "ir/network_state.h"
#include "onnx/frame.h"
#include "swage/network.h"

namespace swage {

// Makes one graph from a recipe, for one choice of the inputs' types.
class Replay : public Builder {
 public:
  Replay(Graph& graph, InputValues values)
      : Builder(graph), frame_(graph), values_(std::move(values)) {}

  Wire input(const Declaration& declaration, const TensorType& type);

  // Adds an ONNX operator. `result` gives the outputs of the latest.
  void apply(const std::string& op_type, const std::vector<Value>& inputs,
             const Attributes& attributes, int outputs);
  Wire result(int index) { return wire(results_.at(index)); }

  // What an input's named dimension stands for in this graph.
  const Dim& dimension(const std::string& name) const;

 private:
  onnx::Frame frame_;
  InputValues values_;
  std::vector<Wire> results_;
  std::map<std::string, Dim> dimensions_;
};

// The layers of a network, each as a function that adds it to a graph. They run at once on a draft
// whose named dimensions are unbounded, which checks them, and again for each profile.
class Recipe {
 public:
  using Operands = std::vector<Wire>;
  using Compose = std::function<Wire(Replay&, const Operands&)>;

  Recipe();

  LayerRef add_input(const Declaration& declaration);
  LayerRef add(std::string_view kind, const std::vector<LayerRef>& operands, Compose compose);
  void add_output(const std::string& name, LayerRef value);
  void rename(LayerRef layer, const std::string& name);

  Declaration declaration(LayerRef layer) const;
  Graph instantiate(const Types& input_types, const InputValues& values) const;

 private:
  struct Step {
    std::string name;
    std::vector<size_t> operands;
    Compose compose;  // empty for an input
  };

  size_t index_of(LayerRef layer) const;
  static Wire run(const Step& step, Replay& replay, const std::vector<Wire>& results);

  uint64_t id_;
  std::vector<Step> steps_;
  std::vector<Declaration> inputs_;
  std::vector<std::pair<std::string, size_t>> outputs_;

  Graph draft_;
  Replay drafter_{draft_, {}};
  std::vector<Wire> drafted_;
};

}  // namespace swage
