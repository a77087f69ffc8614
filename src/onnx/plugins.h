#pragma once

// Nodes that are no standard operator: those of a loaded plugin, and the built-in ones.

#include "onnx/operators.h"
#include "swage/plugin.h"

namespace swage::onnx {

// What lowers the node, or null. A plugin goes by its operator name, whatever the domain.
const Operator* find_operator(const NodeProto& node);

// Adds the call of a plugin, and of the casts that it asks for.
std::vector<Value> add_plugin_call(Builder& b, const std::string& key, Plugin& plugin,
                                   std::vector<Value> inputs);

}  // namespace swage::onnx
