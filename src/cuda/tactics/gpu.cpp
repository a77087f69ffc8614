#include "cuda/tactics/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "swage/error.h"

namespace swage::cuda {
namespace {

constexpr int kSharedBytes = 228 * 1024;  // of a multiprocessor
constexpr int kReservedBytes = 1024;      // for each block

}  // namespace

Gpu parse_target(const std::string& target) {
  constexpr std::array kArchitectures = {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};
  for (const int architecture : kArchitectures) {
    if (target == fmt::format("sm_{}", architecture)) return {architecture};
  }
  throw InputError({.cause = fmt::format("'{}' is not a target that Swage compiles for", target),
                    .cure = fmt::format("use one of: sm_{}", fmt::join(kArchitectures, ", sm_"))});
}

int Gpu::shared_bytes_per_block() const {
  switch (architecture) {
    case 75: return 64 * 1024;
    case 80:
    case 87: return 163 * 1024;
    case 90:
    case 100:
    case 103:
    case 110: return 227 * 1024;
    default: return 99 * 1024;
  }
}

// Each of four schedulers has registers for its own warps.
int resident_blocks(int threads, int shared_bytes, int registers) {
  const int warps = 4 * std::min(512 / ((registers + 7) / 8 * 8), 16);
  return registers > 255
             ? 0
             : std::min(kSharedBytes / (shared_bytes + kReservedBytes), warps / (threads / 32));
}

int shared_bytes_for_only(int resident, int shared_bytes) {
  return std::max(shared_bytes, kSharedBytes / (resident + 1) - kReservedBytes + 128);
}

double memory_floor_us(const Layer& layer) {
  double bytes = 0;
  for (const BufferUse& buffer : layer.buffers) {
    if (buffer.internal) continue;
    bytes += static_cast<double>(buffer.size.opt()) * static_cast<double>(size_of(buffer.dtype));
  }
  return bytes / Gpu::kMemoryBytesPerUs;
}

}  // namespace swage::cuda
