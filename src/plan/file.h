#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "base/files.h"
#include "plan/plan.h"

namespace swage::plan {

// Equal plans give equal bytes.
void save(const Plan& plan, const std::filesystem::path& path);
std::vector<std::byte> serialize(const Plan& plan);

// Whether the bytes start as a plan does.
bool has_magic(std::span<const std::byte> bytes);

// Both throw an InputError for anything but a whole, sound plan. `load` maps the file, and the
// weights refer to the mapping; `deserialize` copies its bytes.
Plan load(const std::filesystem::path& path);
Plan deserialize(std::span<const std::byte> bytes);

}  // namespace swage::plan
