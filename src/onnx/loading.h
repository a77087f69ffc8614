#pragma once

#include <filesystem>

#include "onnx/model.h"
#include "swage/onnx.h"

namespace swage::onnx {

// Both decode a model and inline its functions. The second copies the bytes.
Model load_model(const std::filesystem::path& path);
Model load_model(std::span<const std::byte> bytes, const std::filesystem::path& folder);

// Checks that all of it is supported, and sorts its nodes.
OnnxInfo prepare_for_import(Model& model);

}  // namespace swage::onnx
