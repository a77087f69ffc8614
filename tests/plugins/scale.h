#pragma once

#include <array>
#include <cstdlib>
#include <string_view>

#include "cuda/driver/driver.h"

namespace swage::testing {

// y = factor * x, on the device that $SWAGE_DEVICE names. It stands for a user's own kernel, and is
// PTX so that it needs no compiler. A CUDA context must be current.
inline void scale(const float* x, float* y, int count, float factor, void* stream) {
  const char* device = std::getenv("SWAGE_DEVICE");
  if (device == nullptr || std::string_view(device) == "cpu") {
    for (int i = 0; i < count; ++i) y[i] = factor * x[i];
    return;
  }
  static const auto kKernel = [] {
    constexpr const char* kSource = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .entry scale(.param .u64 x, .param .u64 y, .param .f32 factor) {
  .reg .u64 from, to;
  .reg .u32 block;
  .reg .f32 value, by;
  mov.u32 block, %ctaid.x;
  ld.param.u64 from, [x];
  ld.param.u64 to, [y];
  ld.param.f32 by, [factor];
  mad.wide.u32 from, block, 4, from;
  mad.wide.u32 to, block, 4, to;
  ld.f32 value, [from];
  mul.f32 value, value, by;
  st.f32 [to], value;
  ret;
})";
    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    cuda::check(cuda::driver().ModuleLoadData(&module, kSource), "loading the test's kernel");
    cuda::check(cuda::driver().ModuleGetFunction(&kernel, module, "scale"), "finding it");
    return kernel;
  }();
  const CUlaunchConfig launch = {static_cast<unsigned>(count),  1,       1, 1, 1, 1, 0,
                                 static_cast<CUstream>(stream), nullptr, 0};
  std::array<void*, 3> arguments = {&x, &y, &factor};
  cuda::check(cuda::driver().LaunchKernelEx(&launch, kKernel, arguments.data(), nullptr),
              "launching it");
}

}  // namespace swage::testing
