// Hopper's barriers, copy engine (TMA) and clusters. Shared memory is named by 32-bit addresses.
#pragma once

#include "common.cuh"

struct __align__(64) TensorMap {
  u64 opaque[16];
};

namespace hopper {

INLINE u32 shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// True for one lane of the warp. Unlike a test of the thread's number, it lets the compiler keep
// the copy engine's operands in uniform registers.
INLINE bool elect_one() {
  u32 elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
  return elected;
}

INLINE void init_barrier(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
INLINE void arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
INLINE void arrive_in_peer(u32 barrier, int rank) {
  asm volatile(
      "{.reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
      "mbarrier.arrive.shared::cluster.b64 _, [remote];}" ::"r"(barrier),
      "r"(rank)
      : "memory");
}
INLINE void arrive_expecting(u32 barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}
INLINE void wait(u32 barrier, int parity) {
  asm volatile(
      "{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;"
      "@!p bra again;}" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// Makes ordinary writes to shared memory visible to the copy engine and the tensor cores.
INLINE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Makes new barriers visible to the blocks that meet this one next.
INLINE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

// A warp stores four 8 by 8 fragments of 16-bit results, a word of each from every thread. Lane
// 8 j + r gives the address of row r of fragment j.
INLINE void store_fragments(u32 address, const uint4& words) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
               "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
               : "memory");
}

template <int Threads>
INLINE void sync_first_threads() {
  asm volatile("bar.sync 1, %0;" ::"n"(Threads) : "memory");
}

INLINE void sync_warpgroup(int number) {
  asm volatile("bar.sync %0, 128;" ::"r"(1 + number) : "memory");
}

INLINE void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
INLINE void meet_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

template <class T>
INLINE T* in_peer(T* pointer, int rank) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(pointer) : "r"(rank));
  return pointer;
}

INLINE void prefetch(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// One copy from a tensor into shared memory, which reports its bytes to `barrier`.
// Coordinates come innermost first.
struct Copy {
  const TensorMap& map;
  u32 to;
  u32 barrier;
  int blocks = 1;  // of the cluster, which all get a tile at the same place

  INLINE Copy shifted(u32 bytes) const { return {map, to + bytes, barrier, blocks}; }

#define SWAGE_COPY(rank, mode, tail, ...)                                                      \
  asm volatile("cp.async.bulk.tensor." rank                                                    \
               ".shared::cluster.global.mbarrier::complete_tx::bytes" mode " [%0], [%1, " tail \
               ";" ::"r"(to),                                                                  \
               "l"(&map), "r"(barrier), "h"(static_cast<u16>((1 << blocks) - 1)), __VA_ARGS__  \
               : "memory")

#define SWAGE_TILE(rank, coordinates, ...)                                           \
  if (blocks > 1) {                                                                  \
    SWAGE_COPY(rank, ".multicast::cluster", coordinates "], [%2], %3", __VA_ARGS__); \
  } else {                                                                           \
    SWAGE_COPY(rank, "", coordinates "], [%2]", __VA_ARGS__);                        \
  }

  INLINE void tile(int a, int b) const { SWAGE_TILE("2d", "{%4, %5}", "r"(a), "r"(b)); }
  INLINE void tile(int a, int b, int c) const {
    SWAGE_TILE("3d", "{%4, %5, %6}", "r"(a), "r"(b), "r"(c));
  }
  INLINE void tile(int a, int b, int c, int d) const {
    SWAGE_TILE("4d", "{%4, %5, %6, %7}", "r"(a), "r"(b), "r"(c), "r"(d));
  }
  INLINE void tile(int a, int b, int c, int d, int e) const {
    SWAGE_TILE("5d", "{%4, %5, %6, %7, %8}", "r"(a), "r"(b), "r"(c), "r"(d), "r"(e));
  }

  // The pixels under one tap of a filter, from the window at (w, h, d) of image n onwards.
  INLINE void pixels(int c, int w, int n, u16 tap_w) const {
    SWAGE_COPY("3d", ".im2col", "{%4, %5, %6}], [%2], {%7}", "r"(c), "r"(w), "r"(n), "h"(tap_w));
  }
  INLINE void pixels(int c, int w, int h, int n, u16 tap_w, u16 tap_h) const {
    SWAGE_COPY("4d", ".im2col", "{%4, %5, %6, %7}], [%2], {%8, %9}", "r"(c), "r"(w), "r"(h), "r"(n),
               "h"(tap_w), "h"(tap_h));
  }
  INLINE void pixels(int c, int w, int h, int d, int n, u16 tap_w, u16 tap_h, u16 tap_d) const {
    SWAGE_COPY("5d", ".im2col", "{%4, %5, %6, %7, %8}], [%2], {%9, %10, %11}", "r"(c), "r"(w),
               "r"(h), "r"(d), "r"(n), "h"(tap_w), "h"(tap_h), "h"(tap_d));
  }

#undef SWAGE_TILE
#undef SWAGE_COPY
};

// A wgmma operand whose rows of `RowBytes` run along K and are swizzled by that width.
template <int RowBytes>
INLINE u64 operand_descriptor(u32 address) {
  constexpr u64 kSwizzle = RowBytes == 128 ? 1 : RowBytes == 64 ? 2 : 3;
  constexpr u64 kEightRows = 8 * RowBytes / 16;
  return (address >> 4 & 0x3FFF) | 1ULL << 16 | kEightRows << 32 | kSwizzle << 62;
}

INLINE u64 advance(u64 descriptor, u32 bytes) {
  return (descriptor >> 32 << 32) | (static_cast<u32>(descriptor) + bytes / 16);
}

// Where byte `byte` of a line belongs in such an operand, whose runs of `Lines` rows each hold
// `RowBytes` of K.
template <int RowBytes, int Lines>
INLINE u32 operand_offset(u32 line, u32 byte) {
  const u32 offset = line * RowBytes + byte % RowBytes;
  return byte / RowBytes * (Lines * RowBytes) + (offset ^ (offset >> 3 & (RowBytes - 16)));
}

// From `first` on lie a barrier for each stage that its copies fill, and then one for each that
// `readers` warps empty.
template <int Stages>
INLINE void init_ring_barriers(u32 first, int readers) {
#pragma unroll
  for (int stage = 0; stage < Stages; ++stage) {
    init_barrier(first + 8 * stage, 1);
    init_barrier(first + 8 * (Stages + stage), readers);
  }
}

template <int Stages>
struct RingPosition {
  int stage = 0;
  int parity = 0;

  INLINE void next() {
    if (++stage == Stages) stage = 0, parity ^= 1;
  }
  INLINE void skip(int steps) {
    parity ^= (stage + steps) / Stages & 1;
    stage = (stage + steps) % Stages;
  }
};

// One stage of a ring: the lines of A, and then a tile of B for each of kTaps taps. The lines under
// one tap start kTapShift after those under the tap before.
template <class G>
struct Stage {
  static constexpr int kALines = G::kRows + (G::kTaps - 1) * G::kTapShift;
  static constexpr int kBOffset = (kALines * G::kRowBytes + 1023) / 1024 * 1024;
  static constexpr int kTapBytes = G::kColumns * G::kRowBytes;
  static constexpr int kCopiedBytes = kALines * G::kRowBytes + G::kTaps * kTapBytes;
  static constexpr int kBytes = (kBOffset + G::kTaps * kTapBytes + 1023) / 1024 * 1024;

  // Issues the products of one step for `Slabs` runs of 64 lines.
  template <int Slabs>
  static INLINE void multiply(typename G::Sum (&sums)[Slabs][G::kColumns / 2], u64 a, u64 b,
                              int step) {
#pragma unroll
    for (int tap = 0; tap < G::kTaps; ++tap) {
#pragma unroll
      for (int k = 0; k < G::kRowBytes; k += 32) {
#pragma unroll
        for (int slab = 0; slab < Slabs; ++slab) {
          G::multiply(sums[slab], advance(a, (slab * 64 + tap * G::kTapShift) * G::kRowBytes + k),
                      advance(b, tap * kTapBytes + k), step | tap | k);
        }
      }
    }
  }
};

INLINE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Pending>
INLINE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from reading the sums of asynchronous products any earlier.
template <class Sum, int Slabs, int Count>
INLINE void pin(Sum (&sums)[Slabs][Count]) {
#pragma unroll
  for (int i = 0; i < Slabs * Count; ++i) {
    if constexpr (kIsFloat<Sum>) {
      asm volatile("" : "+f"(sums[i / Count][i % Count])::"memory");
    } else {
      asm volatile("" : "+r"(sums[i / Count][i % Count])::"memory");
    }
  }
}

}  // namespace hopper
