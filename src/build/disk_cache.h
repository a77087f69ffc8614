#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace swage {

// A folder with a file for each key. Builds may share it: an entry appears by one rename, and one
// whose checksum is wrong counts as missing. A folder that cannot be written costs a warning.
class DiskCache {
 public:
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view value);

 private:
  std::filesystem::path folder_;
  std::atomic<bool> warned_ = false;
};

// $XDG_CACHE_HOME/swage, or ~/.cache/swage.
std::filesystem::path default_cache_folder();

}  // namespace swage
