#include "swage/network.h"

#include "ir/network_state.h"
#include "network/recipe.h"
#include "swage/error.h"

namespace swage {

Network::Network() : state_(std::make_unique<NetworkState>()), recipe_(std::make_shared<Recipe>()) {
  state_->instantiate = [recipe = recipe_](const Types& types, const InputValues& values) {
    return recipe->instantiate(types, values);
  };
}

Network::Network(std::unique_ptr<NetworkState> state) : state_(std::move(state)) {}
Network::Network(Network&&) noexcept = default;
Network& Network::operator=(Network&&) noexcept = default;
Network::~Network() = default;

std::vector<Declaration> Network::inputs() const { return state_->inputs; }
std::vector<Declaration> Network::outputs() const { return state_->outputs; }

Recipe& Network::recipe() const {
  if (recipe_) return *recipe_;
  throw UnsupportedError({.cause = "a network that was read from a file cannot be extended",
                          .cure = "edit the file, or define the whole network layer by layer"});
}

LayerRef Network::input(const std::string& name, DType dtype, const std::vector<Extent>& shape) {
  Declaration declared = {name, dtype, shape};
  const LayerRef layer = recipe().add_input(declared);
  state_->inputs.push_back(std::move(declared));
  return layer;
}

LayerRef Network::constant(Tensor value) {
  return recipe().add(
      "constant", {},
      [value = std::move(value)](Replay& b, const Recipe::Operands&) { return b.constant(value); });
}

std::vector<LayerRef> Network::op(const std::string& op_type, const std::vector<LayerRef>& inputs,
                                  const Attributes& attributes, int outputs) {
  constexpr int kMostOutputs = 1 << 16;
  if (outputs < 1 || outputs > kMostOutputs) {
    throw InputError({.cause = op_type + " was asked for " + std::to_string(outputs) + " outputs",
                      .cure = "ask for as many as it has"});
  }
  std::vector<LayerRef> given = inputs;
  std::erase_if(given, std::logical_not());
  std::vector<LayerRef> results = {
      recipe().add(op_type, given, [=](Replay& b, const Recipe::Operands& in) {
        std::vector<Value> operands;
        auto next = in.begin();
        for (const LayerRef& input : inputs) operands.push_back(input ? Value(*next++) : Value());
        b.apply(op_type, operands, attributes, outputs);
        return b.result(0);
      })};
  for (int i = 1; i < outputs; ++i)
    results.push_back(
        recipe().add(op_type, {}, [i](Replay& b, const Recipe::Operands&) { return b.result(i); }));
  return results;
}

void Network::output(const std::string& name, LayerRef value) {
  recipe().add_output(name, value);
  state_->outputs.push_back(declaration(value));
  state_->outputs.back().name = name;
}

LayerRef Network::name(LayerRef layer, const std::string& name) {
  recipe().rename(layer, name);
  return layer;
}

Declaration Network::declaration(LayerRef layer) const { return recipe().declaration(layer); }

}  // namespace swage
