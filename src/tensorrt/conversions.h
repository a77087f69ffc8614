#pragma once

#include <span>
#include <string>
#include <vector>

#include "swage/dtype.h"
#include "tensorrt/reporting.h"

namespace swage::tensorrt {

inline constexpr Dims64 kNoDims = {-1, {}};

// Throws for a type that Swage lacks.
DType to_dtype(DataType type);

// The type that stands for `dtype` in that version: 8 has no INT64, and none has FP64.
DataType nearest_type(DType dtype, int major);

// Both throw beyond eight axes.
std::vector<int64_t> to_extents(const Dims64& dims);
Dims64 to_dims(std::span<const int64_t> extents);

// Null counts as empty.
std::string text_or_empty(const char* text);

IHostMemory* to_host_memory(std::vector<std::byte> bytes);

}  // namespace swage::tensorrt
