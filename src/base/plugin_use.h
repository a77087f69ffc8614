#pragma once

#include <string>
#include <vector>

#include "base/dim.h"
#include "swage/dtype.h"

namespace swage {

// One node's use of a plugin, as graphs and plans hold it.
struct PluginUse {
  struct Operand {
    DType dtype = DType::f32;
    Shape shape = {};

    static void fields(auto& self, auto&& visit) {
      visit("dtype", self.dtype);
      visit("shape", self.shape);
    }
  };

  std::string key = {};
  std::string state = {};
  std::vector<Operand> inputs = {}, outputs = {};
  Dim workspace_bytes = {};

  static void fields(auto& self, auto&& visit) {
    visit("key", self.key);
    visit("state", self.state);
    visit("inputs", self.inputs);
    visit("outputs", self.outputs);
    visit("workspace_bytes", self.workspace_bytes);
  }
};

}  // namespace swage
