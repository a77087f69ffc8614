#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "build/backend.h"
#include "build/disk_cache.h"
#include "swage/build.h"

namespace swage {

using ProgressHandler = std::function<void(const Progress&)>;

// Compiles each distinct source once, through the kernel cache.
class ModuleCompiler {
 public:
  ModuleCompiler(const Backend& backend, const std::filesystem::path& cache_folder);

  // On all cores. Empty sources are skipped.
  void compile_all(const std::vector<std::string>& sources, const ProgressHandler& progress = {});

  const std::string& binary(const std::string& source);

 private:
  std::string load_or_compile(const std::string& source);

  const Backend& backend_;
  std::string toolchain_;
  DiskCache cache_;
  std::unordered_map<std::string, std::string> binaries_;
};

}  // namespace swage
