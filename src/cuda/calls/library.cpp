#include "cuda/calls/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "base/files.h"
#include "swage/error.h"

namespace swage::cuda {
namespace {

using std::filesystem::path;

// The empty folder stands for the system's search path.
std::vector<path> usual_folders(Library library) {
  const char* in_wheels = library == Library::cublas ? "../../cu13/lib" : "../../cudnn/lib";
  std::vector<path> folders = {
      (library_folder() / "../../nvidia/cu13/lib" / in_wheels).lexically_normal()};
  if (const char* nvrtc = std::getenv("SWAGE_NVRTC_DIR"))
    folders.insert(folders.end(), {nvrtc, path(nvrtc) / in_wheels});
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(path(home) / "lib64");
  folders.insert(folders.end(), {"/usr/local/cuda/lib64", ""});
  return folders;
}

}  // namespace

int64_t version_of(Library library) {
  return library == Library::cublas ? cublas_version() : cudnn_version();
}

std::unique_ptr<LibraryHandle> open_handle(Library library) {
  return library == Library::cublas ? open_cublas() : open_cudnn();
}

void* load_library(Library library, const std::string& file) {
  constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;
  // A copy that the process already has, such as PyTorch's, wins: two would mix their parts.
  if (void* loaded = dlopen(file.c_str(), kFlags | RTLD_NOLOAD)) return loaded;
  const char* variable = library == Library::cublas ? "SWAGE_CUBLAS_DIR" : "SWAGE_CUDNN_DIR";
  const char* chosen = std::getenv(variable);
  for (const path& folder : chosen ? std::vector<path>{chosen} : usual_folders(library)) {
    if (void* loaded = dlopen((folder / file).c_str(), kFlags)) return loaded;
  }
  throw DeviceError(
      {.cause = fmt::format("the tactic '{}' needs {}, which could not be loaded ({})",
                            name_of(library), file, dlerror()),
       .cure = fmt::format("pip install {}, set {} to its folder, or build with --tactics own",
                           library == Library::cublas ? "nvidia-cublas" : "nvidia-cudnn-cu13",
                           variable)});
}

void* find_function(void* loaded, const char* name) {
  void* function = dlsym(loaded, name);
  if (function == nullptr) throw_library_error(fmt::format("a library lacks {}", name));
  return function;
}

void throw_library_error(const std::string& cause) {
  throw DeviceError({.cause = cause,
                     .cure = "rebuild the plan on this machine; with --tactics own, it needs no "
                             "library"});
}

}  // namespace swage::cuda
