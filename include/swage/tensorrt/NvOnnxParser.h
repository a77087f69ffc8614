#pragma once

#include "NvInfer.h"

namespace nvonnxparser {

enum class ErrorCode : int32_t {
  kSUCCESS,
  kINTERNAL_ERROR,
  kMEM_ALLOC_FAILED,
  kMODEL_DESERIALIZE_FAILED,
  kINVALID_VALUE,
  kINVALID_GRAPH,
  kINVALID_NODE,
  kUNSUPPORTED_GRAPH,
  kUNSUPPORTED_NODE
};
enum class OnnxParserFlag : int32_t { kNATIVE_INSTANCENORM };

class IParserError {
 public:
  IParserError(ErrorCode code, std::string description, int32_t node, std::string name,
               std::string type)
      : code_(code),
        description_(std::move(description)),
        node_(node),
        name_(std::move(name)),
        type_(std::move(type)) {}

  ErrorCode code() const { return code_; }
  const char* desc() const { return description_.c_str(); }
  int32_t node() const { return node_; }  // -1 if no one node is at fault
  const char* nodeName() const { return name_.c_str(); }
  const char* nodeOperator() const { return type_.c_str(); }
  const char* file() const { return "swage"; }
  int32_t line() const { return 0; }
  const char* func() const { return "parse"; }

 private:
  ErrorCode code_;
  std::string description_;
  int32_t node_;
  std::string name_, type_;
};

// Each node becomes one layer. The network keeps the model, so the parser may go first.
class IParser : public swage::tensorrt::Owned {
 public:
  IParser(nvinfer1::INetworkDefinition& network, nvinfer1::ILogger& logger)
      : network_(network), logger_(logger) {}

  // External weights lie beside `path`.
  bool parse(const void* model, size_t size, const char* path = nullptr);
  bool parseFromFile(const char* path, int32_t verbosity = 0);
  bool supportsOperator(const char* name) const;

  int32_t getNbErrors() const { return static_cast<int32_t>(errors_.size()); }
  const IParserError* getError(int32_t index) const {
    return index >= 0 && index < getNbErrors() ? &errors_[static_cast<size_t>(index)] : nullptr;
  }
  void clearErrors() { errors_.clear(); }

  // Instance norms are always native.
  void setFlag(OnnxParserFlag) {}
  void clearFlag(OnnxParserFlag) {}
  bool getFlag(OnnxParserFlag) const { return true; }

 private:
  nvinfer1::INetworkDefinition& network_;
  nvinfer1::ILogger& logger_;
  std::vector<IParserError> errors_;
};

inline IParser* createParser(nvinfer1::INetworkDefinition& network, nvinfer1::ILogger& logger) {
  return new IParser(network, logger);
}

}  // namespace nvonnxparser
