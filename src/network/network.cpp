#include "swage/network.h"

#include "ir/network_state.h"
#include "network/recipe.h"
#include "swage/error.h"

namespace swage {

Network::Network() : state_(std::make_unique<NetworkState>()), recipe_(std::make_shared<Recipe>()) {
  state_->instantiate = [recipe = recipe_](const Types& types, const InputValues&) {
    return recipe->instantiate(types);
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
