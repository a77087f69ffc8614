// Moves lanes to and from memory, and between types.

#include <cstring>

#include "base/element.h"
#include "cpu/lanes.h"

namespace swage::cpu {
namespace {

template <class From, class To>
void convert_each(const Lanes& lanes) {
  auto* out = static_cast<To*>(lanes.out);
  const auto* in = static_cast<const From*>(lanes.args[0]);
  const int64_t count = lanes.count;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    // Loops that copy structs do not vectorise.
    if constexpr (kIsShortFloat<To>) {
      out[i].bits = convert<To>(in[i]).bits;
    } else if constexpr (kIsShortFloat<From>) {
      out[i] = in[i].widen();
    } else {
      out[i] = convert<To>(in[i]);
    }
  }
}

// Emulated FP16 and long sums convert every value.
SWAGE_VECTORIZED bool convert_if_common(DType from, DType to, const Lanes& lanes) {
  if (from == DType::f32 && to == DType::f64) {
    convert_each<float, double>(lanes);
  } else if (from == DType::f32 && to == DType::f16) {
    convert_each<float, Half>(lanes);
  } else if (from == DType::f16) {
    convert_each<Half, float>(lanes);
  } else {
    return false;
  }
  return true;
}

template <class T>
using LaneOf = std::conditional_t<kIsShortFloat<T>, float, int64_t>;

// Calls `move(lane, element)` for each lane. The two commonest strides get loops of their own.
void for_each_lane(const Footprint footprint, auto move) {
  const int64_t columns = footprint.columns;
  for (int64_t row = 0; row < footprint.rows; ++row) {
    const int64_t lane = row * columns;
    const int64_t start =
        row * footprint.row_stride + (footprint.row_offsets ? footprint.row_offsets[row] : 0);
    const auto along_row = [&](int64_t stride) {
#pragma omp simd
      for (int64_t i = 0; i < columns; ++i) move(lane + i, start + i * stride);
    };
    if (footprint.lane_offsets) {
      for (int64_t i = 0; i < columns; ++i) {
        move(lane + i, start + i * footprint.column_stride + footprint.lane_offsets[lane + i]);
      }
    } else if (footprint.column_stride == 1) {
      along_row(1);
    } else if (footprint.column_stride == 0) {
      along_row(0);
    } else {
      along_row(footprint.column_stride);
    }
  }
}

template <int64_t kBytes, bool kToLanes>
void move_elements(void* to, const void* from, const Footprint& footprint) {
  for_each_lane(footprint, [=](int64_t lane, int64_t element) {
    std::memcpy(static_cast<std::byte*>(to) + (kToLanes ? lane : element) * kBytes,
                static_cast<const std::byte*>(from) + (kToLanes ? element : lane) * kBytes, kBytes);
  });
}

SWAGE_VECTORIZED void gather_words(void* lanes, const void* memory, const Footprint& footprint) {
  move_elements<4, true>(lanes, memory, footprint);
}

SWAGE_VECTORIZED void scatter_words(void* memory, const void* lanes, const Footprint& footprint) {
  move_elements<4, false>(memory, lanes, footprint);
}

}  // namespace

void convert_lanes(DType from, DType to, const Lanes& lanes) {
  if (convert_if_common(from, to, lanes)) return;
  if (from != lane_type(from)) {
    with_element_type(from, [&]<class From>(From) { convert_each<From, LaneOf<From>>(lanes); });
    return;
  }
  with_lane_type(from, [&]<class From>(From) {
    with_element_type(to, [&]<class To>(To) { convert_each<From, To>(lanes); });
  });
}

void gather(void* lanes, const void* memory, const Footprint& footprint) {
  switch (footprint.element_bytes) {
    case 1: return move_elements<1, true>(lanes, memory, footprint);
    case 2: return move_elements<2, true>(lanes, memory, footprint);
    case 4: return gather_words(lanes, memory, footprint);
    default: return move_elements<8, true>(lanes, memory, footprint);
  }
}

void scatter(void* memory, const void* lanes, const Footprint& footprint) {
  switch (footprint.element_bytes) {
    case 1: return move_elements<1, false>(memory, lanes, footprint);
    case 2: return move_elements<2, false>(memory, lanes, footprint);
    case 4: return scatter_words(memory, lanes, footprint);
    default: return move_elements<8, false>(memory, lanes, footprint);
  }
}

}  // namespace swage::cpu
