// op::Sort. A block takes one row. Of a long row, it first selects the elements that are wanted.
#pragma once

#include "ranked.cuh"

// The elements whose bits under `mask` are at most `prefix`.
template <class T>
struct Cut {
  Ranked<T> prefix = {}, mask = {};
};

// Finds the cut that has the first `wanted` elements, one byte at a time. 0 < wanted <= length.
template <int Threads, bool Descending, class T>
INLINE Cut<T> find_cut(const T* row, u32 length, u32 wanted) {
  __shared__ u32 histogram[256];
  Cut<T> cut;
  // The low 32 bits are the position's, and the key's lie above them.
  for (int bit = 8 * sizeof(SortKey<T>) + 24;; bit -= 8) {
    for (int i = threadIdx.x; i < 256; i += Threads) histogram[i] = 0;
    __syncthreads();
#pragma unroll 8
    for (u32 i = threadIdx.x; i < length; i += Threads) {
      const Ranked<T> element = ranked<Descending>(row, i);
      const u32 byte = (bit >= 32 ? element.key >> (bit - 32) : element.position >> bit) & 255;
      if ((element & cut.mask) == cut.prefix) atomicAdd(&histogram[byte], 1U);
    }
    __syncthreads();
    u32 byte = 0;
    while (histogram[byte] < wanted) wanted -= histogram[byte++];
    const bool is_exact = histogram[byte] == wanted;
    __syncthreads();
    if (bit >= 32) {
      cut.prefix.key |= SortKey<T>{byte} << (bit - 32);
      cut.mask.key |= SortKey<T>{255} << (bit - 32);
    } else {
      cut.prefix.position |= byte << bit;
      cut.mask.position |= 255U << bit;
    }
    // At the latest with the last byte, as no elements are equal.
    if (is_exact) return cut;
  }
}

// Writes the first `wanted` elements in any order.
template <int Threads, bool Descending, class T>
INLINE void select_first(const T* row, u32 length, u32 wanted, Ranked<T>* selected) {
  __shared__ u32 taken;
  if (threadIdx.x == 0) taken = 0;
  const Cut<T> cut = find_cut<Threads, Descending>(row, length, wanted);
#pragma unroll 8
  for (u32 i = threadIdx.x; i < length; i += Threads) {
    const Ranked<T> element = ranked<Descending>(row, i);
    if (!(cut.prefix < (element & cut.mask))) selected[atomicAdd(&taken, 1U)] = element;
  }
}

// A bitonic network in which the smaller element always moves down, so it needs no padding.
template <int Threads, class Element>
INLINE void sort_in_block(Element* elements, u32 count) {
  for (u32 half = 1; half < count; half *= 2) {
    for (u32 stride = half; stride > 0; stride /= 2) {
      for (u32 pair = threadIdx.x;; pair += Threads) {
        const u32 low = 2 * pair - (pair & (stride - 1));
        if (low >= count) break;
        const u32 high = low ^ (stride == half ? 2 * half - 1 : stride);
        if (high >= count) continue;
        const Element a = elements[low];
        const Element b = elements[high];
        if (b < a) {
          elements[low] = b;
          elements[high] = a;
        }
      }
      __syncthreads();
    }
  }
}

// `scratch` is needed only for a count above `Capacity`.
template <int Threads, int Capacity, bool Descending, class T>
INLINE void sort_rows(i64* result, const T* input, u32 length, u32 count, u8* scratch) {
  __shared__ Ranked<T> nearby[Capacity];
  if (count == 0) return;
  const T* row = input + i64{blockIdx.x} * length;
  const i64 first = i64{blockIdx.x} * count;
  const u32 sorted = length <= Capacity ? length : count;
  Ranked<T>* elements = sorted <= Capacity ? nearby : reinterpret_cast<Ranked<T>*>(scratch) + first;
  if (sorted < length) {
    select_first<Threads, Descending>(row, length, count, elements);
  } else {
    for (u32 i = threadIdx.x; i < length; i += Threads) elements[i] = ranked<Descending>(row, i);
  }
  __syncthreads();
  sort_in_block<Threads>(elements, sorted);
  for (u32 i = threadIdx.x; i < count; i += Threads) result[first + i] = elements[i].position;
}
