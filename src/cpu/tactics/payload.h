#pragma once

#include <array>

#include "base/fields.h"
#include "layer/layer.h"

namespace swage::cpu {

// What computes a layer's anchor. The evaluator always runs the body.
enum class Tactic : uint8_t { evaluator, onednn, pool };

inline std::span<const std::string_view> enum_names(Tactic) {
  static constexpr std::array<std::string_view, 3> kNames = {"evaluator", "onednn", "pool"};
  return kNames;
}

// A step of a CPU plan holds the text of this.
struct Payload {
  Tactic tactic = Tactic::evaluator;
  Layer layer = {};

  static void fields(auto& self, auto&& visit) {
    visit("tactic", self.tactic);
    visit("layer", self.layer);
  }
};

}  // namespace swage::cpu
