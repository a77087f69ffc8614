#pragma once

#include <vector>

#include "ir/op.h"
#include "swage/build.h"

namespace swage {

// The type of each input under `profile`. A dimension that varies is a symbol with its range.
Types input_types(const std::vector<Declaration>& inputs, const Profile& profile);

}  // namespace swage
