#pragma once

// The messages of an ONNX file as plain structs. Their views point into `Model::file`.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "swage/network.h"

namespace swage::onnx {

using Names = std::vector<std::string_view>;

// onnx/tensor_data.h turns it into a Tensor, when a node needs it.
struct TensorProto {
  std::string_view name;
  int64_t element_type = 0;  // see onnx/element_type.h
  std::vector<int64_t> dims;

  // The elements: little-endian and perhaps misaligned, or else each widened to 64 bits.
  SharedBytes data;
  std::vector<int64_t> integers;

  // A sparse tensor has no elements itself, but these two parts: its values and their indices.
  std::vector<TensorProto> sparse_parts;
};

struct ValueInfo {
  std::string_view name;
  std::string_view container;  // "sequence", "map", ...; empty for a tensor
  int64_t element_type = 0;
  std::optional<std::vector<Extent>> shape;
};

struct GraphProto;

// An attribute of one value is a list of one.
struct Attribute {
  enum class Kind : uint8_t { none, real, integer, text, tensor, graph, type };

  std::string_view name;
  std::string_view reference;  // to an attribute of the function that holds the node
  Kind kind = Kind::none;

  std::vector<float> reals;
  std::vector<int64_t> integers;
  Names texts;
  std::vector<TensorProto> tensors;
  std::vector<GraphProto> graphs;
  std::vector<ValueInfo> types;
};

// An empty name stands for an input or output that is left out. The standard domain is empty.
struct NodeProto {
  std::string_view name, op_type, domain, overload;
  Names inputs, outputs;
  std::vector<Attribute> attributes;
  int64_t opset = 0;  // of the function that it came from; 0 for the model's
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfo> inputs, outputs;
};

struct Opset {
  std::string_view domain;
  int64_t version = 0;
};

struct FunctionProto {
  std::string_view name, domain, overload;
  Names inputs, outputs;
  std::vector<Attribute> defaults;
  std::vector<NodeProto> nodes;
  std::vector<Opset> opsets;
};

struct Model {
  SharedBytes file;
  std::string place;  // for Problem::where
  std::string_view producer, producer_version;
  int64_t opset = 0;  // of the standard domain; 0 if the model does not use it
  GraphProto graph;
  std::vector<FunctionProto> functions;
  std::shared_ptr<const void> new_names;  // those that are not in the file

  int64_t opset_of(const NodeProto& node) const { return node.opset != 0 ? node.opset : opset; }
};

// The node's name, or its operator and first output if it has none: "Relu_y".
std::string source_name(const NodeProto& node);

// "node '/fc/Gemm' (Gemm)", for Problem::where.
std::string describe(const NodeProto& node);

// The inputs that the caller provides. Older models list their weights as inputs too.
std::vector<ValueInfo> free_inputs(const GraphProto& graph);

}  // namespace swage::onnx
