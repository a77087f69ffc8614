#pragma once

// What an INetworkDefinition holds. Programs edit it freely, so it becomes a graph only on demand.

#include <deque>
#include <map>
#include <optional>
#include <variant>

#include "ir/network_state.h"
#include "onnx/model.h"
#include "swage/plugin.h"
#include "tensorrt/conversions.h"

namespace swage::tensorrt {

class Translation;

inline constexpr const char* kBatch = "batch";

struct TensorState {
  Definition& network;
  std::string name;
  LayerState* producer = nullptr;  // null for an input
  int index = 0;                   // among its producer's outputs

  // An input's shape, without an implicit batch, and the type in which layers read it. A parsed
  // output has one too, for when its shape cannot be worked out before the profile is known.
  std::optional<Declaration> declared = {};

  std::optional<DataType> type = {};
  TensorFormats formats = 1U << static_cast<int>(TensorFormat::kLINEAR);
  std::optional<std::pair<float, float>> dynamic_range = {};
  ITensor handle{*this};
};

using Setting = std::variant<int64_t, double, Dims64, Weights, std::vector<float>, std::string>;

// A node of a parsed model. `reads` has the model's name for each of the layer's inputs.
struct ParsedNode {
  std::shared_ptr<const onnx::Model> model;
  const onnx::NodeProto* node = nullptr;
  onnx::Names reads = {};
};

// A user's plugin, which `make` clones, or else the built-in operator `key`.
struct PluginSource {
  std::string key;
  std::function<std::unique_ptr<Plugin>()> make = {};
  Attributes attributes = {};
};

struct LayerState {
  Definition& network;
  size_t index = 0;
  LayerType type = LayerType::kIDENTITY;
  std::string name = {};
  std::vector<TensorState*> inputs = {};  // null where one is left out
  std::vector<TensorState*> outputs = {};
  std::map<std::string, Setting, std::less<>> settings = {};
  std::optional<DataType> precision = {};
  std::map<int, DataType> output_types = {};
  std::optional<ParsedNode> parsed = {};
  std::optional<PluginSource> plugin = {};
  std::unique_ptr<ILayer> handle = {};

  void adopt(std::unique_ptr<ILayer> made) {
    handle = std::move(made);
    handle->state_ = this;
  }
};

class Definition {
 public:
  Definition(const Caller& caller, bool is_implicit, bool is_strongly_typed);
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;
  ~Definition();

  TensorState& add_input(const Declaration& declared, DataType type);
  LayerState& add_layer(LayerType type, std::vector<TensorState*> operands, int outputs);

  // Throws for a tensor of another network.
  TensorState& own(const ITensor& tensor);

  // Call these after a change, so that shapes are worked out anew.
  void forget_shapes();
  void forget_shapes_from(const LayerState& layer);

  // Without an implicit batch. The name is empty.
  Declaration infer(const TensorState& tensor);
  bool decides_sizes(const TensorState& input);

  // A call that returns nothing has failed. Logs that, and fails the build.
  void spoil(const char* call, const std::string& cause, const std::string& cure);

  // Checks it. The result refers to this definition.
  Network to_network() const;

  const Caller caller;
  const bool is_implicit, is_strongly_typed;
  std::string name = "Unnamed Network 0";
  std::deque<LayerState> layers;
  std::vector<TensorState*> inputs, outputs;

  // Whether a layer reads the result of a later one.
  bool is_out_of_order = false;

 private:
  std::vector<Declaration> declare_inputs() const;
  Translation& draft();

  std::deque<TensorState> tensors_;
  std::optional<Problem> fault_;
  std::unique_ptr<Translation> draft_;
};

}  // namespace swage::tensorrt
