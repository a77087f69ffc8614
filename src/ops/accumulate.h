#pragma once

// The reference accumulates in three wide types, and rounds or wraps once at the end.

#include <cstdint>

#include "ops/fn.h"
#include "swage/tensor.h"

namespace swage::op {

// Calls `visit` with a zero of the wide type for `dtype`, and with that type's DType.
template <class Visit>
Tensor with_wide_type(DType dtype, Visit&& visit) {
  if (is_float(dtype)) return visit(double{}, DType::f64);
  if (dtype == DType::u64) return visit(uint64_t{}, DType::u64);
  return visit(int64_t{}, DType::i64);
}

// For sums of products, in which the sign of a wrapping integer makes no difference.
template <class Visit>
Tensor with_product_type(DType dtype, Visit&& visit) {
  return is_float(dtype) ? visit(double{}, DType::f64) : visit(uint64_t{}, DType::u64);
}

// The scalar that a reduction of no elements gives.
Tensor empty_reduction(Reduction kind, DType dtype);

}  // namespace swage::op
