#include "build/timing_cache.h"

#include "base/hash.h"

namespace swage {

TimingCache::TimingCache(const TunerSetup& setup)
    : callers_(setup.timings), folder_(setup.cache_folder / "timings") {
  if (!setup.device) return;
  device_ = setup.device->model();
  key_prefix_ = device_ + '\n' + setup.backend.toolchain() + '\n';
}

std::optional<std::string> TimingCache::recall(const std::string& subject) {
  const std::string key = key_prefix_ + subject;
  if (callers_ && callers_->choices.contains(digest(key))) return callers_->choices.at(digest(key));
  std::optional<std::string> outcome = folder_.find(key);
  if (outcome) tell_caller(key, *outcome);
  return outcome;
}

void TimingCache::store(const std::string& subject, const std::string& outcome) {
  const std::string key = key_prefix_ + subject;
  folder_.store(key, outcome);
  tell_caller(key, outcome);
}

void TimingCache::tell_caller(const std::string& key, const std::string& outcome) {
  if (!callers_) return;
  callers_->device = device_;
  callers_->choices[digest(key)] = outcome;
}

}  // namespace swage
