#pragma once

#include <array>

#include "base/fields.h"
#include "layer/layer.h"

namespace swage::cpu {

// What computes a layer's anchor. The evaluator runs the body, if there is one.
enum class Tactic : uint8_t { evaluator, onednn, pool, reference };

inline std::span<const std::string_view> enum_names(Tactic) {
  static constexpr std::array<std::string_view, 4> kNames = {"evaluator", "onednn", "pool",
                                                             "reference"};
  return kNames;
}

// A step of a CPU plan holds the text of this.
struct Payload {
  Tactic tactic = Tactic::evaluator;
  Layer layer = {};
  std::vector<Symbol> symbols = {};  // of the layer, whose text has no ranges

  static void fields(auto& self, auto&& visit) {
    visit("tactic", self.tactic);
    visit("layer", self.layer);
    visit("symbols", self.symbols);
  }
};

}  // namespace swage::cpu
