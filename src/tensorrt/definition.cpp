#include "tensorrt/definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "swage/build.h"
#include "tensorrt/layer_kinds.h"
#include "tensorrt/translation.h"

namespace swage::tensorrt {
namespace {

// Wide enough not to decide a size, and narrow enough to multiply.
constexpr Range kAnyValue = {0, 1, 1 << 15};

TensorType unbounded_type(const Declaration& input) {
  TensorType type = {input.dtype};
  for (const Extent& extent : input.shape) {
    const std::string name =
        extent.name.empty() ? fmt::format("{}[{}]", input.name, type.rank()) : extent.name;
    type.shape.push_back(extent.size >= 0 ? Dim(extent.size) : Dim::symbol(name, {.min = 1}));
  }
  return type;
}

}  // namespace

Definition::Definition(const Caller& caller, bool is_implicit, bool is_strongly_typed)
    : caller(caller), is_implicit(is_implicit), is_strongly_typed(is_strongly_typed) {}

Definition::~Definition() = default;

TensorState& Definition::add_input(const Declaration& declared, DataType type) {
  if (declared.name.empty() || std::ranges::count(inputs, declared.name, &TensorState::name) > 0) {
    throw_bad(fmt::format("the input name '{}' is empty or taken", declared.name),
              "give each input a name of its own");
  }
  TensorState& input = tensors_.emplace_back(*this, declared.name, nullptr, 0, declared, type);
  inputs.push_back(&input);
  forget_shapes();
  return input;
}

LayerState& Definition::add_layer(LayerType type, std::vector<TensorState*> operands, int outputs) {
  const LayerKind& kind = kind_of(type);
  const size_t index = layers.size();
  LayerState& layer = layers.emplace_back(*this, index, type,
                                          fmt::format("(Unnamed Layer* {}) [{}]", index, kind.name),
                                          std::move(operands));
  layer.adopt(kind.make());
  for (int i = 0; i < outputs; ++i) {
    const std::string suffix = outputs > 1 ? fmt::format("_{}", i) : "";
    layer.outputs.push_back(
        &tensors_.emplace_back(*this, layer.name + "_output" + suffix, &layer, i));
  }
  return layer;
}

TensorState& Definition::own(const ITensor& tensor) {
  if (&tensor.state().network == this) return tensor.state();
  throw_bad(fmt::format("the tensor '{}' belongs to another network", tensor.getName()),
            "pass only this network's own tensors");
}

void Definition::forget_shapes() { draft_.reset(); }

void Definition::forget_shapes_from(const LayerState& layer) {
  if (draft_) draft_->forget_from(is_out_of_order ? 0 : layer.index);
}

Declaration Definition::infer(const TensorState& tensor) {
  if (tensor.producer == nullptr) return *tensor.declared;
  try {
    const Value value = draft().value_of(tensor);
    Declaration result = {"", value.dtype()};
    for (int axis = is_implicit ? 1 : 0; axis < value.rank(); ++axis) {
      const Dim& dim = value.shape()[axis];
      result.shape.emplace_back(dim.is_constant() ? dim.constant() : -1);
    }
    return result;
  } catch (const Error&) {
    if (tensor.declared && tensor.declared->has_shape) return *tensor.declared;
    throw;
  }
}

bool Definition::decides_sizes(const TensorState& input) {
  if (input.producer != nullptr || !is_integer(input.declared->dtype)) return false;
  for (const LayerState& layer : layers) draft().value_of(*layer.outputs.front());
  return !draft().port_of(input).values.empty();
}

void Definition::spoil(const char* call, const std::string& cause, const std::string& cure) {
  const Problem problem = {call, cause, cure};
  if (!fault_) fault_ = problem;
  report(caller, Severity::kERROR, Error(problem).what());
}

Network Definition::to_network() const {
  if (fault_) throw InputError(*fault_);
  if (outputs.empty())
    throw_bad("the network has no outputs", "mark one, and check that parsing succeeded");
  std::set<std::string_view> names;
  for (const auto* ports : {&inputs, &outputs}) {
    for (const TensorState* port : *ports) {
      if (names.insert(port->name).second) continue;
      throw_bad(fmt::format("two inputs or outputs are named '{}'", port->name),
                "rename one; to output an input, add an identity layer");
    }
  }
  auto state = std::make_unique<NetworkState>();
  state->inputs = declare_inputs();
  state->instantiate = [this](const Types& types, const InputValues& values) {
    return Translation(*this, types, values, /*is_draft=*/false).finish();
  };
  return Network(std::move(state));
}

std::vector<Declaration> Definition::declare_inputs() const {
  std::vector<Declaration> all;
  for (const TensorState* input : inputs) {
    Declaration& declared = all.emplace_back(*input->declared);
    declared.name = input->name;
    declared.dtype = to_dtype(*input->type);
    if (is_implicit) declared.shape.insert(declared.shape.begin(), kBatch);
  }
  return all;
}

Translation& Definition::draft() {
  if (draft_) return *draft_;
  Types types;
  InputValues values;
  for (const Declaration& input : declare_inputs()) {
    const Dim elements = product(types.emplace_back(unbounded_type(input)).shape);
    if (is_integer(input.dtype) && elements.is_constant() && elements.constant() <= kMostSizeValues)
      values[input.name].assign(elements.constant(), kAnyValue);
  }
  draft_ = std::make_unique<Translation>(*this, types, values, /*is_draft=*/true);
  return *draft_;
}

}  // namespace swage::tensorrt
