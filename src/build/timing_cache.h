#pragma once

#include <optional>
#include <string>

#include "build/disk_cache.h"
#include "build/tuner.h"

namespace swage {

// What has been measured on the setup's device with its toolchain: first by the caller's Timings,
// which also receive every answer, and then by the folder.
class TimingCache {
 public:
  explicit TimingCache(const TunerSetup& setup);

  std::optional<std::string> recall(const std::string& subject);
  void store(const std::string& subject, const std::string& outcome);

 private:
  void tell_caller(const std::string& key, const std::string& outcome);

  Timings* callers_;
  DiskCache folder_;
  std::string device_, key_prefix_;
};

}  // namespace swage
