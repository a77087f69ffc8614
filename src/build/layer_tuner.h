#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "build/library_contest.h"
#include "build/timing_cache.h"

namespace swage {

// One of the best ways to run a layer, and its time alone: measured, or else estimated.
struct Finalist {
  std::string tactic = {};
  double us = 0;
  std::string library_call = {};  // a library's whole payload, which spares asking it again

  static void fields(auto& self, auto&& visit) {
    visit("tactic", self.tactic);
    visit("us", self.us);
    visit("library_call", self.library_call);
  }
};

// Ranks the candidates of each layer alone. Equal layers share a contest.
class LayerTuner {
 public:
  // A layer, which must outlive the tuner, and the number of its contest.
  struct Entrant {
    const lower::ScheduledLayer* entry = nullptr;
    size_t contest = 0;
  };

  LayerTuner(const TunerSetup& setup, TimingCache& cache);

  // A joint layer comes with its `parts`, whose contests are decided.
  Entrant enter(const lower::ScheduledLayer& entry, std::vector<Entrant> parts = {});

  // Decides the contests that are still open.
  void run();

  size_t contests() const { return contests_.size(); }

  // All that its outcome depends on.
  const std::string& subject(size_t contest) const { return contests_[contest].subject; }

  // The fastest first. A joint layer may have none.
  const std::vector<Finalist>& finalists(size_t contest) const {
    return contests_[contest].finalists;
  }

  const Choice& realize(const Entrant& entrant, size_t finalist);

 private:
  struct Contest {
    Entrant first;
    std::string subject;
    std::vector<Entrant> parts;
    std::vector<Candidate> candidates = {};  // by their estimates
    std::vector<Finalist> finalists = {};
    bool is_open = false;
    bool has_rivals = false;  // among the libraries
  };

  struct Trial {
    Contest* contest = nullptr;
    std::vector<TrialBench::Step> reference = {};
    std::vector<std::pair<const Candidate*, Realization>> contenders = {};
  };

  void open(Contest& contest);
  bool recall(Contest& contest);
  Trial prepare(Contest& contest);
  void hold(const Trial& trial, TrialBench& bench);

  const TunerSetup& setup_;
  TimingCache& cache_;
  LibraryContest libraries_;
  std::deque<Contest> contests_;
  std::unordered_map<std::string, size_t> numbers_;
  std::map<std::pair<const lower::ScheduledLayer*, size_t>, Choice> choices_;
};

}  // namespace swage
