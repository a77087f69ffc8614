#include "cuda/jit/compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "base/files.h"
#include "base/hash.h"
#include "cuda/jit/kernel_headers.h"
#include "swage/error.h"

namespace swage::cuda {
namespace {

// The empty folder stands for the system's search path.
std::vector<std::filesystem::path> nvrtc_folders() {
  if (const char* chosen = std::getenv("SWAGE_NVRTC_DIR")) return {chosen};
  std::vector<std::filesystem::path> folders = {library_folder() / "../../nvidia/cu13/lib"};
  if (const char* home = std::getenv("CUDA_HOME"))
    folders.push_back(std::filesystem::path(home) / "lib64");
  folders.insert(folders.end(), {"/usr/local/cuda/lib64", ""});
  return folders;
}

void* open_nvrtc() {
  for (const std::filesystem::path& folder : nvrtc_folders()) {
    // NVRTC opens its built-ins by name alone, which fails outside the search path.
    dlopen((folder / "libnvrtc-builtins.so.13.0").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (void* library = dlopen((folder / "libnvrtc.so.13").c_str(), RTLD_NOW | RTLD_LOCAL))
      return library;
  }
  throw DeviceError(
      {.cause = "building for a GPU needs NVRTC 13 (libnvrtc.so.13), which was not found",
       .cure = "pip install 'swage-engine[cuda]', or set SWAGE_NVRTC_DIR to its folder"});
}

struct Nvrtc {
  void* library = open_nvrtc();

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name
#define SWAGE_NVRTC(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(dlsym(library, #name))
  // NOLINTEND(bugprone-macro-parentheses)
  SWAGE_NVRTC(nvrtcVersion);
  SWAGE_NVRTC(nvrtcGetErrorString);
  SWAGE_NVRTC(nvrtcCreateProgram);
  SWAGE_NVRTC(nvrtcDestroyProgram);
  SWAGE_NVRTC(nvrtcCompileProgram);
  SWAGE_NVRTC(nvrtcGetProgramLogSize);
  SWAGE_NVRTC(nvrtcGetProgramLog);
  SWAGE_NVRTC(nvrtcGetCUBINSize);
  SWAGE_NVRTC(nvrtcGetCUBIN);
#undef SWAGE_NVRTC
};

const Nvrtc& nvrtc() {
  static const Nvrtc kLoaded;
  return kLoaded;
}

void check(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return;
  throw DeviceError({.cause = fmt::format("NVRTC failed: {}", nvrtc().nvrtcGetErrorString(result)),
                     .cure = "check that NVRTC 13.0 is installed whole"});
}

std::vector<std::string> options_for(int architecture) {
  // wgmma exists only in sm_90a.
  return {fmt::format("-arch=sm_{}{}", architecture, architecture == 90 ? "a" : ""),
          "-std=c++17",
          "-default-device",
          "--no-cache",
          "--minimal",
          "-w"};
}

}  // namespace

std::string compile_cubin(const std::string& source, int architecture) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const KernelHeader& header : kernel_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  check(nvrtc().nvrtcCreateProgram(&program, source.c_str(), "kernel.cu",
                                   static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> cleanup(
      &program, nvrtc().nvrtcDestroyProgram);

  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());
  const nvrtcResult result =
      nvrtc().nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
  size_t size = 0;
  if (result == NVRTC_ERROR_COMPILATION) {
    check(nvrtc().nvrtcGetProgramLogSize(program, &size));
    std::string log(size, '\0');
    check(nvrtc().nvrtcGetProgramLog(program, log.data()));
    throw InternalError(
        {.cause = fmt::format("a generated kernel did not compile:\n{}", log.c_str()),
         .cure = "this is a bug in Swage; please report it with the files of --dump"});
  }
  check(result);
  check(nvrtc().nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  check(nvrtc().nvrtcGetCUBIN(program, cubin.data()));
  return cubin;
}

std::string compiler_identity(int architecture) {
  int major = 0;
  int minor = 0;
  check(nvrtc().nvrtcVersion(&major, &minor));
  std::string headers;
  for (const KernelHeader& header : kernel_headers()) headers += header.text;
  return fmt::format("nvrtc {}.{} {} {}", major, minor, fmt::join(options_for(architecture), " "),
                     digest(headers));
}

}  // namespace swage::cuda
