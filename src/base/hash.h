#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace swage {

uint64_t checksum(std::span<const std::byte> bytes);

// 32 hexadecimal digits that stand for `text`.
std::string digest(std::string_view text);

}  // namespace swage
