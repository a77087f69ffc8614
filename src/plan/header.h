#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "plan/plan.h"

namespace swage::plan {

static_assert(std::endian::native == std::endian::little, "plans are little-endian");

inline constexpr std::array<char, 8> kMagic = {'S', 'W', 'A', 'G', 'E', '\0', '\r', '\n'};

// A plan file is this header, the table of schema.fbs, and the weights at multiples of kAlignment.
struct Header {
  std::array<char, 8> magic = kMagic;
  uint64_t version = kFormatVersion;
  uint64_t file_bytes = 0;
  uint64_t table_bytes = 0;
  uint64_t table_checksum = 0;
};

}  // namespace swage::plan
