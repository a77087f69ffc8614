#include "build/disk_cache.h"

#include <cstdlib>

#include "base/files.h"
#include "base/hash.h"
#include "swage/error.h"
#include "swage/log.h"

namespace swage {

// An entry is the digest of its value, a newline and the value.
std::optional<std::string> DiskCache::find(std::string_view key) const {
  const std::filesystem::path path = folder_ / digest(key);
  try {
    const SharedBytes file = map_file(path);
    const size_t newline = file.text().find('\n');
    const std::string_view value = file.text().substr(newline + 1);
    if (file.text().substr(0, newline) == digest(value)) return std::string(value);
    log_message(LogLevel::debug, "ignoring the damaged cache entry " + path.string());
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void DiskCache::store(std::string_view key, std::string_view value) {
  try {
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(folder_, reported_by_the_write);
    replace_file(folder_ / digest(key), digest(value) + '\n' + std::string(value));
  } catch (const InputError& error) {
    if (warned_.exchange(true)) return;
    log_message(LogLevel::warning,
                std::string("going on without saving to the cache: ") + error.what());
  }
}

std::filesystem::path default_cache_folder() {
  if (const char* base = std::getenv("XDG_CACHE_HOME"); base && *base != '\0') {
    return std::filesystem::path(base) / "swage";
  }
  const char* home = std::getenv("HOME");
  return std::filesystem::path(home ? home : ".") / ".cache/swage";
}

}  // namespace swage
