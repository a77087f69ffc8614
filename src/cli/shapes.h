#pragma once

#include <vector>

#include "cli/commands.h"
#include "swage/build.h"

namespace swage::cli {

// Whether a build needs to be told this input's shape.
bool is_dynamic(const Declaration& input);

std::vector<Profile> parse_profiles(const std::vector<ProfileOption>& options);

// Takes what `profiles` leave open from the samples: the shapes, if a profile gives none, and the
// values of small integer inputs. The ranges hold every sample, and are tuned for the first.
std::vector<Profile> cover_samples(std::vector<Profile> profiles,
                                   const std::vector<Declaration>& inputs,
                                   const std::vector<TensorMap>& samples);

}  // namespace swage::cli
