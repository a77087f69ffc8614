#pragma once

#include <vector>

#include "ir/network_state.h"
#include "swage/build.h"

namespace swage {

// The type of each input under `profile`. A dimension that varies is a symbol with its range.
Types input_types(const std::vector<Declaration>& inputs, const Profile& profile);

Graph instantiate(const NetworkState& network, const Profile& profile);

}  // namespace swage
