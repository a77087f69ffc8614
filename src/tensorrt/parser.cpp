#include <fmt/core.h>

#include <algorithm>

#include "NvOnnxParser.h"
#include "onnx/loading.h"
#include "onnx/plugins.h"
#include "onnx/survey.h"
#include "tensorrt/definition.h"

namespace swage::tensorrt {
namespace {

using nvonnxparser::ErrorCode;
using nvonnxparser::IParserError;

// The type of the layer that TensorRT mainly makes of an operator. Any other counts as a plugin.
LayerType layer_type_of(std::string_view op_type) {
  static constexpr auto kOperators = std::to_array<std::pair<LayerType, std::string_view>>({
      {LayerType::kCONVOLUTION, " Conv "},
      {LayerType::kDECONVOLUTION, " ConvTranspose "},
      {LayerType::kMATRIX_MULTIPLY, " MatMul Gemm "},
      {LayerType::kACTIVATION,
       " Relu Sigmoid Tanh LeakyRelu Elu Selu Softsign Softplus Clip HardSigmoid HardSwish Gelu "
       "Mish "},
      {LayerType::kPOOLING, " MaxPool AveragePool "},
      {LayerType::kREDUCE,
       " GlobalAveragePool GlobalMaxPool ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd "
       "ReduceL2 "},
      {LayerType::kSCALE, " BatchNormalization "},
      {LayerType::kNORMALIZATION,
       " LayerNormalization InstanceNormalization GroupNormalization RMSNormalization "},
      {LayerType::kELEMENTWISE,
       " Add Sub Mul Div Pow Mod Min Max Sum And Or Xor Equal Greater Less GreaterOrEqual "
       "LessOrEqual "},
      {LayerType::kUNARY,
       " Exp Log Sqrt Reciprocal Abs Neg Sin Cos Tan Ceil Floor Erf Not Sign Round IsNaN IsInf "},
      {LayerType::kSHUFFLE,
       " Reshape Transpose Flatten Squeeze Unsqueeze DepthToSpace SpaceToDepth "},
      {LayerType::kSLICE, " Slice Split Expand Tile Pad ConstantOfShape "},
      {LayerType::kGATHER, " Gather GatherElements GatherND "},
      {LayerType::kSCATTER, " ScatterElements ScatterND "},
      {LayerType::kSOFTMAX, " Softmax LogSoftmax "},
      {LayerType::kTOPK, " TopK ArgMax ArgMin "},
      {LayerType::kRESIZE, " Resize Upsample "},
      {LayerType::kIDENTITY, " Identity Dropout "},
      {LayerType::kCONCATENATION, " Concat "},
      {LayerType::kCONSTANT, " Constant "},
      {LayerType::kCAST, " Cast CastLike "},
      {LayerType::kSHAPE, " Shape "},
      {LayerType::kSELECT, " Where "},
      {LayerType::kPARAMETRIC_RELU, " PRelu "},
      {LayerType::kQUANTIZE, " QuantizeLinear "},
      {LayerType::kDEQUANTIZE, " DequantizeLinear "},
      {LayerType::kEINSUM, " Einsum "},
      {LayerType::kGRID_SAMPLE, " GridSample "},
      {LayerType::kNMS, " NonMaxSuppression "},
      {LayerType::kNON_ZERO, " NonZero "},
      {LayerType::kONE_HOT, " OneHot "},
      {LayerType::kLRN, " LRN "},
  });
  const std::string word = fmt::format(" {} ", op_type);
  for (const auto& [type, names] : kOperators) {
    if (names.find(word) != std::string_view::npos) return type;
  }
  return LayerType::kPLUGIN_V2;
}

// A model, with the nodes that stand in for outputs which no node of its own makes.
struct KeptModel : onnx::Model {
  std::deque<onnx::NodeProto> copies;
};

// Adds a model's nodes to a network.
class ModelImport {
 public:
  ModelImport(Definition& network, onnx::Model model, const OnnxInfo& info)
      : network_(network), model_(std::make_shared<KeptModel>(std::move(model))) {
    for (const Declaration& input : info.inputs) add_input(input);
    for (const onnx::NodeProto& node : model_->graph.nodes) add_node(node);
    for (size_t i = 0; i < info.outputs.size(); ++i)
      add_output(model_->graph.outputs[i].name, info.outputs[i]);
  }

 private:
  Declaration without_batch(Declaration declared) const {
    if (network_.is_implicit && !declared.shape.empty())
      declared.shape.erase(declared.shape.begin());
    return declared;
  }

  void add_input(const Declaration& input) {
    const DataType type = nearest_type(input.dtype, network_.caller.major);
    if (to_dtype(type) != input.dtype) {
      log_message(LogLevel::warning,
                  fmt::format("the model's input '{}' is {}, and the engine takes it as {}",
                              input.name, to_string(input.dtype), to_string(to_dtype(type))));
    }
    tensors_[input.name] = &network_.add_input(without_batch(input), type);
  }

  // Weights are no tensors of the network. A body may read what lies outside it.
  void collect_reads(const onnx::NodeProto& node, onnx::Names& reads, bool may_repeat) const {
    const auto note = [&](std::string_view name) {
      if (tensors_.contains(name) && (may_repeat || std::ranges::count(reads, name) == 0))
        reads.push_back(name);
    };
    std::ranges::for_each(node.inputs, note);
    for (const onnx::Attribute& attribute : node.attributes) {
      for (const onnx::GraphProto& body : attribute.graphs) {
        for (const onnx::NodeProto& inner : body.nodes) collect_reads(inner, reads, false);
        for (const onnx::ValueInfo& output : body.outputs) note(output.name);
      }
    }
  }

  void add_node(const onnx::NodeProto& node) {
    onnx::Names made = node.outputs;
    std::erase(made, "");
    if (made.empty()) return;
    ParsedNode parsed = {model_, &node};
    collect_reads(node, parsed.reads, true);
    std::vector<TensorState*> inputs;
    for (const std::string_view name : parsed.reads) inputs.push_back(tensors_.find(name)->second);
    LayerState& layer =
        network_.add_layer(layer_type_of(node.op_type), inputs, static_cast<int>(made.size()));
    layer.name = onnx::source_name(node);
    layer.parsed = std::move(parsed);
    for (size_t i = 0; i < made.size(); ++i) {
      layer.outputs[i]->name = made[i];
      tensors_[std::string(made[i])] = layer.outputs[i];
    }
  }

  void add_output(std::string_view name, const Declaration& declared) {
    const bool is_input =
        tensors_.contains(name) && tensors_.find(name)->second->producer == nullptr;
    if (is_input || !tensors_.contains(name)) {
      add_node(
          model_->copies.emplace_back(onnx::NodeProto{"", "Identity", "", "", {name}, {name}, {}}));
    }
    TensorState& output = *tensors_.find(name)->second;
    if (is_input) output.name += "_output";
    output.declared = without_batch(declared);
    network_.outputs.push_back(&output);
  }

  Definition& network_;
  std::shared_ptr<KeptModel> model_;
  std::map<std::string, TensorState*, std::less<>> tensors_;
};

void list_unsupported(const onnx::Model& model, std::vector<IParserError>& errors) {
  const std::vector<onnx::NodeProto>& nodes = model.graph.nodes;
  for (const UnsupportedNode& each : onnx::survey(model).unsupported) {
    const auto node = std::ranges::find(nodes, each.name, onnx::source_name);
    errors.emplace_back(ErrorCode::kUNSUPPORTED_NODE,
                        fmt::format("{} '{}': {}", each.op_type, each.name, each.reason),
                        node == nodes.end() ? -1 : static_cast<int32_t>(node - nodes.begin()),
                        each.name, each.op_type);
  }
}

bool parse_model(Definition& network, ILogger& logger, std::vector<IParserError>& errors,
                 const std::function<onnx::Model()>& load) {
  return guarded({&logger, network.caller.major}, "parsing", false, [&] {
    const size_t earlier = errors.size();
    ErrorCode code = ErrorCode::kMODEL_DESERIALIZE_FAILED;
    try {
      onnx::Model model = load();
      code = ErrorCode::kINVALID_GRAPH;
      list_unsupported(model, errors);
      const OnnxInfo info = onnx::prepare_for_import(model);
      const ModelImport import(network, std::move(model), info);
      return true;
    } catch (const Error& error) {
      if (errors.size() == earlier) errors.emplace_back(code, error.what(), -1, "", "");
      throw;
    }
  });
}

}  // namespace
}  // namespace swage::tensorrt

namespace nvonnxparser {

using swage::tensorrt::text_or_empty;

bool IParser::parse(const void* model, size_t size, const char* path) {
  return swage::tensorrt::parse_model(network_.definition(), logger_, errors_, [&] {
    const std::filesystem::path folder = std::filesystem::path(text_or_empty(path)).parent_path();
    return swage::onnx::load_model({static_cast<const std::byte*>(model), model ? size : 0},
                                   folder.empty() ? "." : folder);
  });
}

bool IParser::parseFromFile(const char* path, int32_t /*verbosity*/) {
  return swage::tensorrt::parse_model(network_.definition(), logger_, errors_,
                                      [&] { return swage::onnx::load_model(text_or_empty(path)); });
}

bool IParser::supportsOperator(const char* name) const {
  const std::string op_type = text_or_empty(name);
  return swage::onnx::find_operator(swage::onnx::NodeProto{"", op_type, "", "", {}, {}, {}}) !=
         nullptr;
}

}  // namespace nvonnxparser
