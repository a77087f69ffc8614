#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "swage/tensor.h"

namespace swage::cli {

// Reads an .npz file whose keys are among `names`, or an .npy file if there is only one name.
TensorMap read_tensors(const std::filesystem::path& path, const std::vector<std::string>& names);

// Replaces the file in one step.
void write_npz(const std::filesystem::path& path, const TensorMap& tensors);

}  // namespace swage::cli
