#pragma once

#include "base/plugin_use.h"
#include "ir/op.h"

namespace swage::op {

// Code of the user's. Its shape rule has already run, at import.
struct CallPlugin {
  static constexpr std::string_view name = "call_plugin";
  PluginUse use = {};

  static void fields(auto& self, auto&& visit) { visit("use", self.use); }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
