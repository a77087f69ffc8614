#pragma once

// ONNX's numbers for the types of elements.

#include <cstdint>
#include <optional>
#include <string>

#include "swage/dtype.h"

namespace swage::onnx {

// Nothing for a type that Swage lacks.
std::optional<DType> find_dtype(int64_t element_type);

// Throws an UnsupportedError that names such a type.
DType to_dtype(int64_t element_type);

int64_t element_type_of(DType dtype);

// "tensors of type string are not supported", or nothing if they are.
std::string element_type_refusal(int64_t element_type);

// 0 if they vary or are unknown.
int element_bits(int64_t element_type);

}  // namespace swage::onnx
