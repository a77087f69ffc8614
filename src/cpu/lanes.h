#pragma once

// The evaluator's inner loops. Each works on a block of values, one in each lane.

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/check.h"
#include "ops/fn.h"

// Compiles a function, with all that it calls, for each width of vector. The loader picks one.
#if defined(__x86_64__) && !defined(__clang__)
#define SWAGE_VECTORIZED \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SWAGE_VECTORIZED __attribute__((flatten))
#endif

namespace swage::cpu {

inline constexpr int64_t kLanesInBlock = 1024;

// Lanes hold one of four types. Bools and short integers are extended to i64.
constexpr DType lane_type(DType dtype) {
  if (dtype == DType::f64 || dtype == DType::u64) return dtype;
  return is_float(dtype) ? DType::f32 : DType::i64;
}

template <class Visit>
void with_lane_type(DType type, Visit&& visit) {
  switch (type) {
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    case DType::i64: return visit(int64_t{});
    case DType::u64: return visit(uint64_t{});
    default: SWAGE_UNREACHABLE();
  }
}

// `out` may be one of the arguments, but must not overlap one in part.
struct Lanes {
  void* out = nullptr;
  std::array<const void*, 3> args = {};
  int64_t count = 0;
};

// `type` is the lane type of the last argument.
void apply(Fn fn, DType type, const Lanes& lanes);

// Combines each row of `length` values of args[0] into its lane of `out`.
void fold_rows(Reduction reduction, DType type, const Lanes& lanes, int64_t length);

// From a lane type to any type, and from any type to its lane type.
void convert_lanes(DType from, DType to, const Lanes& lanes);

// Where the lanes of a block lie in memory, in elements.
struct Footprint {
  size_t element_bytes = 0;
  int64_t rows = 0, columns = 0;
  int64_t row_stride = 0, column_stride = 0;
  const int64_t* row_offsets = nullptr;   // added to the strided position, if given
  const int64_t* lane_offsets = nullptr;  // likewise

  bool has_dense_rows() const { return !lane_offsets && (columns == 1 || column_stride == 1); }
  bool is_dense() const {
    return has_dense_rows() && !row_offsets && (rows == 1 || row_stride == columns);
  }
};

void gather(void* lanes, const void* memory, const Footprint& footprint);
void scatter(void* memory, const void* lanes, const Footprint& footprint);

}  // namespace swage::cpu
