#include "cuda/tactics/gpu.h"

#include <fmt/format.h>

#include <array>

#include "swage/error.h"

namespace swage::cuda {

Gpu parse_target(const std::string& target) {
  constexpr std::array kArchitectures = {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};
  for (const int architecture : kArchitectures) {
    if (target == fmt::format("sm_{}", architecture)) return {architecture};
  }
  throw InputError({.cause = fmt::format("'{}' is not a target that Swage compiles for", target),
                    .cure = fmt::format("use one of: sm_{}", fmt::join(kArchitectures, ", sm_"))});
}

double memory_floor_us(const Layer& layer) {
  double bytes = 0;
  for (const BufferUse& buffer : layer.buffers) {
    bytes += static_cast<double>(buffer.size.opt()) * static_cast<double>(size_of(buffer.dtype));
  }
  return bytes / Gpu::kMemoryBytesPerUs;
}

}  // namespace swage::cuda
