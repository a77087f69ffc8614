#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "swage/network.h"

namespace swage {

// External data is read from the model's folder.
Network read_onnx(const std::filesystem::path& path);

// Copies `model`. External data needs a `folder`.
Network parse_onnx(std::span<const std::byte> model, const std::filesystem::path& folder = {});

struct UnsupportedNode {
  std::string name;
  std::string op_type;
  std::string reason;
};

struct OnnxInfo {
  std::string producer;
  int64_t opset = 0;
  std::vector<Declaration> inputs, outputs;
  std::map<std::string, int64_t> operators;  // how many nodes of each
  int64_t weight_bytes = 0;
  std::vector<UnsupportedNode> unsupported;
};

// Describes a model, even one that `read_onnx` refuses as unsupported.
OnnxInfo inspect_onnx(const std::filesystem::path& path);

struct OnnxOperator {
  std::string name;
  int64_t first_opset = 0, last_opset = 0;
  std::string limits;
};

// The operators of the standard domain that Swage imports, sorted by name.
std::vector<OnnxOperator> onnx_operators();

}  // namespace swage
