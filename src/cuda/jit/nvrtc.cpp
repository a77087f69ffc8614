#include "cuda/jit/nvrtc.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <cstdlib>
#include <memory>

#include "base/files.h"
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
    void* library = dlopen((folder / "libnvrtc.so.13").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) continue;
    // NVRTC opens its built-ins by name alone, which fails outside the search path.
    int major = 0;
    int minor = 0;
    reinterpret_cast<decltype(&nvrtcVersion)>(dlsym(library, "nvrtcVersion"))(&major, &minor);
    dlopen((folder / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(),
           RTLD_NOW | RTLD_LOCAL);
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
  SWAGE_NVRTC(nvrtcAddNameExpression);
  SWAGE_NVRTC(nvrtcCompileProgram);
  SWAGE_NVRTC(nvrtcGetLoweredName);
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
                     .cure = "check that NVRTC 13 is installed whole"});
}

std::string read_log(nvrtcProgram program) {
  size_t size = 0;
  check(nvrtc().nvrtcGetProgramLogSize(program, &size));
  std::string log(size, '\0');
  check(nvrtc().nvrtcGetProgramLog(program, log.data()));
  log.erase(log.find_last_not_of(std::string_view("\n\0", 2)) + 1);
  return log;
}

}  // namespace

NvrtcOutput run_nvrtc(const NvrtcInput& input) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const KernelHeader& header : input.headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  check(nvrtc().nvrtcCreateProgram(&program, input.source.c_str(), input.file_name.c_str(),
                                   static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> cleanup(
      &program, nvrtc().nvrtcDestroyProgram);
  if (!input.kernel.empty()) check(nvrtc().nvrtcAddNameExpression(program, input.kernel.c_str()));

  std::vector<const char*> arguments;
  arguments.reserve(input.options.size());
  for (const std::string& option : input.options) arguments.push_back(option.c_str());
  const nvrtcResult result =
      nvrtc().nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
  if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION)
    return {.log = read_log(program)};
  check(result);

  NvrtcOutput output;
  size_t size = 0;
  check(nvrtc().nvrtcGetCUBINSize(program, &size));
  output.cubin.resize(size);
  check(nvrtc().nvrtcGetCUBIN(program, output.cubin.data()));
  if (!input.kernel.empty()) {
    const char* symbol = nullptr;
    check(nvrtc().nvrtcGetLoweredName(program, input.kernel.c_str(), &symbol));
    output.symbol = symbol;
  }
  return output;
}

std::string architecture_option(int architecture) {
  // wgmma exists only in sm_90a.
  return fmt::format("-arch=sm_{}{}", architecture, architecture == 90 ? "a" : "");
}

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  check(nvrtc().nvrtcVersion(&major, &minor));
  return fmt::format("{}.{}", major, minor);
}

std::filesystem::path toolkit_headers() {
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(nvrtc().nvrtcVersion), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path().parent_path() / "include";
}

}  // namespace swage::cuda
