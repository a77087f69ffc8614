#pragma once

#include <cstdint>

#include "../NvInferVersion.h"

namespace nvinfer1 {

struct Dims64;

// The tag keeps a function that returns these apart from the same one in code built for version 10.
struct __attribute__((abi_tag("dims32"))) Dims32 {
  static constexpr int32_t MAX_DIMS = 8;
  int32_t nbDims;
  int32_t d[MAX_DIMS];

  operator Dims64() const;
};

struct Dims64 {
  static constexpr int32_t MAX_DIMS = 8;
  int32_t nbDims;
  int64_t d[MAX_DIMS];

  operator Dims32() const {
    Dims32 narrow = {nbDims, {}};
    for (int32_t i = 0; i < nbDims && i < MAX_DIMS; ++i) narrow.d[i] = static_cast<int32_t>(d[i]);
    return narrow;
  }
};

inline Dims32::operator Dims64() const {
  Dims64 wide = {nbDims, {}};
  for (int32_t i = 0; i < nbDims && i < MAX_DIMS; ++i) wide.d[i] = d[i];
  return wide;
}

// What lies in this namespace differs between the versions, which one process may mix.
inline namespace __attribute__((abi_tag)) SWAGE_TENSORRT_ABI {

#if NV_TENSORRT_MAJOR == 8
  using Dims = Dims32;
  using DimsElement = int32_t;
#else
  using Dims = Dims64;
  using DimsElement = int64_t;
#endif

#define SWAGE_AXIS(name, axis)            \
  DimsElement& name() { return d[axis]; } \
  DimsElement name() const { return d[axis]; }

  struct Dims2 : Dims {
    Dims2() : Dims2(0, 0) {}
    Dims2(DimsElement a, DimsElement b) : Dims{2, {a, b}} {}
  };

  struct Dims3 : Dims {
    Dims3() : Dims3(0, 0, 0) {}
    Dims3(DimsElement a, DimsElement b, DimsElement c) : Dims{3, {a, b, c}} {}
  };

  struct Dims4 : Dims {
    Dims4() : Dims4(0, 0, 0, 0) {}
    Dims4(DimsElement a, DimsElement b, DimsElement c, DimsElement e) : Dims{4, {a, b, c, e}} {}
  };

  struct DimsHW : Dims2 {
    DimsHW() = default;
    using Dims2::Dims2;
    SWAGE_AXIS(h, 0)
    SWAGE_AXIS(w, 1)
  };

  struct DimsCHW : Dims3 {
    DimsCHW() = default;
    using Dims3::Dims3;
    SWAGE_AXIS(c, 0)
    SWAGE_AXIS(h, 1)
    SWAGE_AXIS(w, 2)
  };

  struct DimsNCHW : Dims4 {
    DimsNCHW() = default;
    using Dims4::Dims4;
    SWAGE_AXIS(n, 0)
    SWAGE_AXIS(c, 1)
    SWAGE_AXIS(h, 2)
    SWAGE_AXIS(w, 3)
  };

#undef SWAGE_AXIS

}  // namespace SWAGE_TENSORRT_ABI
}  // namespace nvinfer1
