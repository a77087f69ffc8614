#pragma once

#include <string>
#include <vector>

#include "swage/build.h"

namespace swage::cli {

// Whether a build needs to be told this input's shape.
bool is_dynamic(const Declaration& input);

// Each of `specs` is NAME=1x3x224x224 or NAME=MIN,OPT,MAX.
Profile parse_shapes(const std::vector<std::string>& specs);

// The smallest profile that holds every sample. It is tuned for the first.
Profile cover_samples(const std::vector<Declaration>& inputs,
                      const std::vector<TensorMap>& samples);

}  // namespace swage::cli
