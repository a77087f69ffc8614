#pragma once

#include "onnx/model.h"
#include "swage/onnx.h"

namespace swage::onnx {

// Why the node cannot be imported, if its operator and attributes already tell; otherwise empty.
std::string node_refusal(const Model& model, const NodeProto& node);

// Lists what a model holds and all in it that cannot be imported, without lowering anything.
OnnxInfo survey(const Model& model);

// Throws an UnsupportedError that sums up `nodes`, unless there are none.
void expect_supported(const Model& model, const std::vector<UnsupportedNode>& nodes);

}  // namespace swage::onnx
