#include "cuda/driver/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <pthread.h>

#include <string>

#include "swage/error.h"

namespace swage::cuda {
namespace {

constexpr int kOldestVersion = 13000;

constexpr const char* kForkCure =
    "start workers with the 'spawn' or 'forkserver' method, or fork before the GPU is first used";

bool forked = false;  // set only in a new child, which has one thread

[[noreturn]] void throw_unusable(const std::string& cause) {
  throw DeviceError({.cause = cause,
                     .cure = "use a machine with an NVIDIA GPU and driver 580 or later, or choose "
                             "the device 'cpu'"});
}

std::string describe(const Driver& api, CUresult result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (api.GetErrorName(result, &name) != CUDA_SUCCESS ||
      api.GetErrorString(result, &meaning) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", meaning, name);
}

void* resolve(PFN_cuGetProcAddress_v12000 look_up, const char* name, int version) {
  void* function = nullptr;
  CUdriverProcAddressQueryResult found = {};
  if (look_up == nullptr ||
      look_up(name, &function, version, CU_GET_PROC_ADDRESS_DEFAULT, &found) != CUDA_SUCCESS ||
      function == nullptr) {
    throw_unusable(fmt::format("the NVIDIA driver is too old or a stub: it lacks {}", name));
  }
  return function;
}

// The library is never closed: destructors may call it until the process ends.
Driver load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw_unusable(fmt::format("no NVIDIA driver was found ({})", dlerror()));
  const auto look_up =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));

  Driver api;
#define SWAGE_RESOLVE(name, version) \
  api.name = reinterpret_cast<decltype(api.name)>(resolve(look_up, "cu" #name, version));
  SWAGE_DRIVER_FUNCTIONS(SWAGE_RESOLVE)
#undef SWAGE_RESOLVE

  if (api.DriverGetVersion(&api.version) != CUDA_SUCCESS || api.version < kOldestVersion) {
    throw_unusable(fmt::format("the NVIDIA driver supports CUDA {}.{}, but Swage needs 13.0",
                               api.version / 1000, api.version % 1000 / 10));
  }
  const CUresult result = api.Init(0);
  // So it answers in the child of a process in which another library started it.
  if (result == CUDA_ERROR_NOT_INITIALIZED) {
    throw DeviceError(
        {.cause = "the NVIDIA driver does not start, as happens after a fork", .cure = kForkCure});
  }
  if (result != CUDA_SUCCESS)
    throw_unusable("the NVIDIA driver did not start: " + describe(api, result));
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return api;
}

const char* cure_for(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return "free memory on the GPU, or build for smaller shapes";
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
      return "use a live stream of the CUDA context in which the engine was loaded";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_LAUNCH_FAILED:
      return "a kernel faulted, so restart the process; check that each binding is memory on this "
             "GPU and is large enough";
    default: return "check the GPU with nvidia-smi; if it is healthy, please report this as a bug";
  }
}

}  // namespace

const Driver& driver() {
  static const Driver kDriver = load_driver();
  return kDriver;
}

bool is_forked() { return forked; }

void expect_not_forked() {
  if (!forked) return;
  throw DeviceError({.cause = "this process was forked after its parent used the GPU, and CUDA "
                              "does not work after a fork",
                     .cure = kForkCure});
}

void throw_driver_error(CUresult result, std::string_view action) {
  throw DeviceError({.cause = fmt::format("{} failed: {}", action, describe(driver(), result)),
                     .cure = cure_for(result)});
}

}  // namespace swage::cuda
