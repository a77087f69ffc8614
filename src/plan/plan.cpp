#include "plan/plan.h"

#include <array>

namespace swage::plan {

std::span<const std::string_view> enum_names(Control::Kind) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"read", "assign", "require", "jump", "call"});
  return kNames;
}

}  // namespace swage::plan
