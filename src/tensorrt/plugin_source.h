#pragma once

#include "tensorrt/definition.h"

namespace swage::tensorrt {

// What a layer keeps of the plugin that it was given.
PluginSource source_of(PluginObject& plugin);

// A plugin that can make further ones like itself.
class ClonablePlugin : public Plugin {
 public:
  // For runs, it is initialised.
  virtual std::unique_ptr<ClonablePlugin> clone(bool runs) const = 0;
};

// Null unless a creator of NvInferPlugin.h made it.
const Attributes* built_in_attributes(PluginObject& plugin);

}  // namespace swage::tensorrt
