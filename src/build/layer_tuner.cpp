#include "build/layer_tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/check.h"
#include "base/fields.h"
#include "layer/symbols.h"
#include "swage/log.h"

namespace swage {
namespace {

constexpr double kSlowestContender = 2;         // times the best estimate
constexpr double kSlowestJointContender = 1.5;  // times its parts
constexpr size_t kFavourites = 3;
constexpr double kSlowestFavourite = 1.2;  // times the best estimate
constexpr double kFavouriteMarginUs = 1;

// A candidate that is this close alone may win among its neighbours.
constexpr size_t kMostFinalists = 5;
constexpr double kSlowestFinalist = 1.12;
constexpr double kFinalistMarginUs = 0.5;

size_t most_contenders(bool is_joint) {
  const char* chosen = std::getenv("SWAGE_CONTENDERS");
  const size_t count = chosen ? std::max(std::strtoul(chosen, nullptr, 10), 1UL) : 10;
  return is_joint ? (count + 2) / 3 : count;
}

// Quantized layers that differ only in their scales are equally fast, and share a contest.
Layer without_scales(Layer layer) {
  if (!has_8_bit_buffer(layer)) return layer;
  for (Instruction& instruction : layer.body) instruction.real = 0;
  for (Layer& part : layer.parts) part = without_scales(part);
  return layer;
}

std::string identity_of(const lower::ScheduledLayer& entry) {
  if (entry.control) return "control";
  std::string text = print_layer(without_scales(entry.layer));
  for (const auto& [name, range] : symbols_of(entry.layer)) text += to_text(range);
  return entry.measurable ? text : text + " unmeasured";
}

// So little work that the launch is all of its time, whichever kernel runs it.
bool is_tiny(const Layer& layer) {
  constexpr int64_t kMostPoints = 4096;
  constexpr int64_t kLongestWindow = 8;
  const Layer loops = expand_anchor(layer);
  return !layer.attention && product(loops.shape).max() <= kMostPoints &&
         product(loops.window).max() <= kLongestWindow;
}

// Cost models rank best within their own family, so each family's favourites come first, unless
// they are far behind.
std::vector<const Candidate*> contenders_among(const std::vector<Candidate>& sorted,
                                               double slowest_us, size_t most) {
  std::map<std::string, size_t> ranks;
  std::vector<const Candidate*> favourites, others;
  for (const Candidate& candidate : sorted) {
    if (candidate.estimate_us > slowest_us) break;
    const size_t rank = ++ranks[candidate.name.substr(0, candidate.name.find(' '))];
    const bool is_close = candidate.estimate_us <=
                          kSlowestFavourite * sorted.front().estimate_us + kFavouriteMarginUs;
    (rank <= kFavourites && is_close ? favourites : others).push_back(&candidate);
  }
  favourites.insert(favourites.end(), others.begin(), others.end());
  favourites.resize(std::min(favourites.size(), most));
  return favourites;
}

void keep_finalists(std::vector<Finalist>& all) {
  if (all.empty()) return;
  std::ranges::stable_sort(all, {}, &Finalist::us);
  const double slowest_us = all.front().us * kSlowestFinalist + kFinalistMarginUs;
  std::erase_if(all, [&](const Finalist& finalist) { return finalist.us > slowest_us; });
  all.resize(std::min(all.size(), kMostFinalists));
}

}  // namespace

LayerTuner::LayerTuner(const TunerSetup& setup, TimingCache& cache)
    : setup_(setup), cache_(cache), libraries_(setup.libraries) {}

LayerTuner::Entrant LayerTuner::enter(const lower::ScheduledLayer& entry,
                                      std::vector<Entrant> parts) {
  std::string identity = identity_of(entry);
  const auto [found, is_new] = numbers_.try_emplace(
      libraries_.may_run(entry) ? identity + " open" : identity, contests_.size());
  const Entrant entrant = {&entry, found->second};
  if (is_new) open(contests_.emplace_back(Contest{entrant, std::move(identity), std::move(parts)}));
  return entrant;
}

void LayerTuner::open(Contest& contest) {
  const lower::ScheduledLayer& entry = *contest.first.entry;
  if (entry.control) {
    contest.finalists.emplace_back();
    return;
  }
  std::vector<Candidate>& candidates = contest.candidates = setup_.backend.candidates(entry.layer);
  if (candidates.empty()) return;
  std::ranges::stable_sort(candidates, {}, &Candidate::estimate_us);
  const auto settle_on = [&](const Candidate& candidate) {
    contest.finalists = {{candidate.name, candidate.estimate_us}};
  };
  if (!setup_.device || !entry.measurable) {
    settle_on(candidates.front());
    return;
  }
  if (contest.parts.empty()) {
    const std::string rivals = libraries_.rivals(entry, candidates.front().estimate_us);
    contest.has_rivals = !rivals.empty();
    contest.subject += rivals;
    if (!contest.has_rivals && (candidates.size() == 1 || is_tiny(entry.layer))) {
      settle_on(*std::ranges::find(candidates, true, &Candidate::plain));
      return;
    }
  }
  contest.is_open = !recall(contest);
}

bool LayerTuner::recall(Contest& contest) {
  const std::optional<std::string> outcome = cache_.recall(contest.subject);
  if (!outcome) return false;
  contest.finalists = from_text<std::vector<Finalist>>(*outcome);
  return std::ranges::all_of(contest.finalists, [&](const Finalist& finalist) {
    return !finalist.library_call.empty() ||
           std::ranges::count(contest.candidates, finalist.tactic, &Candidate::name) > 0;
  });
}

void LayerTuner::run() {
  std::vector<Trial> trials;
  std::vector<std::string> sources;
  for (Contest& contest : contests_) {
    if (!std::exchange(contest.is_open, false)) continue;
    const Trial& trial = trials.emplace_back(prepare(contest));
    for (const TrialBench::Step& step : trial.reference) sources.push_back(step.realization.source);
    for (const auto& [candidate, realization] : trial.contenders)
      sources.push_back(realization.source);
  }
  if (trials.empty() || !setup_.device) return;
  setup_.compiler.compile_all(sources, setup_.progress);
  TrialBench bench(setup_.backend, *setup_.device, setup_.compiler);
  int done = 0;
  for (const Trial& trial : trials) {
    Contest& contest = *trial.contest;
    // Two contests may have one subject, and must then agree.
    if (!recall(contest)) {
      contest.finalists.clear();
      if (!trial.contenders.empty()) {
        located([&] { return fmt::format("layer '{}'", contest.first.entry->name); },
                [&] { hold(trial, bench); });
      }
      cache_.store(contest.subject, to_text(contest.finalists));
    }
    if (setup_.progress) setup_.progress({"tuning", ++done, static_cast<int>(trials.size())});
  }
}

LayerTuner::Trial LayerTuner::prepare(Contest& contest) {
  Trial trial = {&contest};
  const std::vector<int>& buffers = contest.first.entry->buffers;
  double parts_us = 0;
  for (const Entrant& part : contest.parts) {
    parts_us += finalists(part.contest).front().us;
    TrialBench::Step& step =
        trial.reference.emplace_back(TrialBench::Step{realize(part, 0).realization});
    for (const int buffer : part.entry->buffers)
      step.buffers.push_back(
          static_cast<int>(std::ranges::find(buffers, buffer) - buffers.begin()));
  }
  double slowest_us = kSlowestContender * contest.candidates.front().estimate_us;
  if (contest.parts.empty()) {
    trial.reference = {{std::ranges::find(contest.candidates, true, &Candidate::plain)->realize()}};
  } else {
    slowest_us = std::min(slowest_us, kSlowestJointContender * parts_us);
  }
  for (const Candidate* candidate :
       contenders_among(contest.candidates, slowest_us, most_contenders(!contest.parts.empty())))
    trial.contenders.emplace_back(candidate, candidate->realize());
  return trial;
}

void LayerTuner::hold(const Trial& trial, TrialBench& bench) {
  Contest& contest = *trial.contest;
  const lower::ScheduledLayer& entry = *contest.first.entry;
  std::vector<Finalist>& finalists = contest.finalists;
  bench.start(entry.layer, trial.reference);
  for (const auto& contender : trial.contenders) {
    const Candidate& candidate = *contender.first;
    const std::optional<double> us =
        located([&] { return fmt::format("layer '{}' ({})", entry.name, candidate.name); },
                [&] { return bench.measure(contender.second); });
    if (!us) {
      log_message(LogLevel::warning,
                  fmt::format("layer '{}': '{}' disagrees with the plain kernel and is not used",
                              entry.name, candidate.name));
      continue;
    }
    log_message(
        LogLevel::debug,
        fmt::format("layer '{}' in {} parts: '{}' takes {:.2f} us, estimated {:.2f} from {}",
                    entry.name, entry.layer.parts.size(), candidate.name, *us,
                    candidate.estimate_us, candidate.basis));
    finalists.push_back({candidate.name, *us});
  }
  keep_finalists(finalists);
  const double own_us =
      finalists.empty() ? std::numeric_limits<double>::infinity() : finalists.front().us;
  if (const auto winner =
          contest.has_rivals ? libraries_.challenge(entry, own_us, bench) : std::nullopt) {
    if (setup_.libraries->preferred()) finalists.clear();
    finalists.insert(finalists.begin(),
                     {winner->choice.tactic, winner->us, winner->choice.realization.payload});
  }
  if (finalists.empty() && contest.parts.empty()) {
    const Candidate& plain = *std::ranges::find(contest.candidates, true, &Candidate::plain);
    finalists = {{plain.name, plain.estimate_us}};
  }
}

const Choice& LayerTuner::realize(const Entrant& entrant, size_t finalist) {
  const Contest& contest = contests_[entrant.contest];
  const bool has_own_scales =
      entrant.entry != contest.first.entry && has_8_bit_buffer(entrant.entry->layer);
  const auto [known, is_new] =
      choices_.try_emplace({has_own_scales ? entrant.entry : contest.first.entry, finalist});
  Choice& choice = known->second;
  if (!is_new || entrant.entry->control) return choice;
  const Finalist& chosen = contest.finalists[finalist];
  choice = {chosen.tactic, {.payload = chosen.library_call}};
  if (!chosen.library_call.empty()) return choice;
  const auto realize_among = [&](const std::vector<Candidate>& candidates) {
    const auto found = std::ranges::find(candidates, chosen.tactic, &Candidate::name);
    SWAGE_ASSERT(found != candidates.end());
    choice.realization = found->realize();
  };
  has_own_scales ? realize_among(setup_.backend.candidates(entrant.entry->layer))
                 : realize_among(contest.candidates);
  return choice;
}

}  // namespace swage
