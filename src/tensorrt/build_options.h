#pragma once

#include "swage/build.h"
#include "tensorrt/definition.h"

namespace swage::tensorrt {

// Where a flag lies in the mask of a program of that version.
int bit_of(BuilderFlag flag, int major);

// Throws for what cannot be honoured, and warns of what changes only the speed.
BuildOptions to_build_options(const Definition& network, const IBuilderConfig& config, int major,
                              int most_in_batch);

}  // namespace swage::tensorrt
