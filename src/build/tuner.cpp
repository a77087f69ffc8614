#include "build/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/fields.h"
#include "base/hash.h"
#include "build/chain_bench.h"
#include "build/layer_tuner.h"
#include "lower/joints.h"
#include "measure/timing.h"
#include "swage/error.h"
#include "swage/log.h"

namespace swage {
namespace {

using Entrant = LayerTuner::Entrant;

constexpr double kMostChainSeconds = 8;

// A joint whose time alone is within this of its parts' may go either way in the chain.
constexpr double kOpenJointShare = 0.2;
constexpr double kOpenJointUs = 1;

// All that the tuner decides beyond the contests.
struct Decision {
  std::vector<int> finalists = {};  // one for each contest

  // Contests of joint layers, each of which takes the places that those before it have left.
  std::vector<int> joints = {};
  std::optional<double> chain_us = {};

  static void fields(auto& self, auto&& visit) {
    visit("finalists", self.finalists);
    visit("joints", self.joints);
    visit("chain_us", self.chain_us);
  }
};

struct Lineup {
  std::vector<const lower::Joint*> joints;
  std::vector<Entrant> layers;
};

class Tuner {
 public:
  Tuner(const lower::Schedule& schedule, const TunerSetup& setup)
      : schedule_(schedule), setup_(setup), cache_(setup), contests_(setup, cache_) {}

  Tuned run() {
    for (const lower::ScheduledLayer& entry : schedule_.layers)
      layers_.push_back(contests_.enter(entry));
    contests_.run();
    if (setup_.joins_layers) enter_joints();
    Decision decision = decide_alone();
    if (can_run_chain()) decision = recall_or_refine(decision);

    const Lineup lineup = line_up(decision);
    Tuned tuned = {.schedule = lower::apply_joints(schedule_, lineup.joints),
                   .choices = {},
                   .chain_us = decision.chain_us};
    std::vector<std::string> sources;
    for (const Entrant& layer : lineup.layers) {
      const int finalist = decision.finalists[layer.contest];
      sources.push_back(
          tuned.choices.emplace_back(contests_.realize(layer, finalist)).realization.source);
      if (!layer.entry->at_load) tuned.layers_us += contests_.finalists(layer.contest)[finalist].us;
    }
    setup_.compiler.compile_all(sources, setup_.progress);
    return tuned;
  }

 private:
  struct Offer {
    const lower::Joint* joint;
    Entrant entrant;
  };

  double best_us(const Entrant& layer) const {
    return contests_.finalists(layer.contest).front().us;
  }

  double parts_us(const Offer& offer) const {
    double us = 0;
    for (const int position : offer.joint->positions) us += best_us(layers_[position]);
    return us;
  }
  double gain_us(int contest) const {
    const Offer& offer = offers_.at(contest).front();
    return parts_us(offer) - best_us(offer.entrant);
  }

  void enter_joints() {
    joints_ = lower::propose_joints(schedule_);
    for (const lower::Joint& joint : joints_) {
      std::vector<Entrant> parts;
      parts.reserve(joint.positions.size());
      for (const int position : joint.positions) parts.push_back(layers_[position]);
      const Entrant entrant = contests_.enter(joint.entry, std::move(parts));
      offers_[static_cast<int>(entrant.contest)].push_back({&joint, entrant});
    }
    contests_.run();
    std::erase_if(offers_,
                  [&](const auto& offers) { return contests_.finalists(offers.first).empty(); });
  }

  Decision decide_alone() const {
    Decision decision = {std::vector<int>(contests_.contests())};
    for (const auto& [contest, offers] : offers_) {
      const Offer& offer = offers.front();
      log_message(LogLevel::debug,
                  fmt::format("joint '{}' ({}) takes {:.2f} us, and its parts {:.2f}",
                              offer.joint->entry.name, contests_.finalists(contest).front().tactic,
                              best_us(offer.entrant), parts_us(offer)));
      if (gain_us(contest) > 0) decision.joints.push_back(contest);
    }
    std::ranges::stable_sort(decision.joints, std::greater(),
                             [&](int contest) { return gain_us(contest); });
    return decision;
  }

  Lineup line_up(const Decision& decision) const {
    Lineup lineup = {{}, layers_};
    std::vector<bool> is_taken(layers_.size());
    for (const int contest : decision.joints) {
      for (const auto& [joint, entrant] : offers_.at(contest)) {
        if (std::ranges::any_of(joint->positions, [&](int position) { return is_taken[position]; }))
          continue;
        for (const int position : joint->positions) {
          is_taken[position] = true;
          lineup.layers[position] = position == joint->positions.back() ? entrant : Entrant();
        }
        lineup.joints.push_back(joint);
      }
    }
    std::erase_if(lineup.layers, [](const Entrant& layer) { return layer.entry == nullptr; });
    return lineup;
  }

  bool can_run_chain() const {
    const auto& layers = schedule_.layers;
    const auto has_choice = [&](const Entrant& layer) {
      return contests_.finalists(layer.contest).size() > 1;
    };
    return setup_.device != nullptr &&
           std::ranges::count(layers, false, &lower::ScheduledLayer::at_load) > 1 &&
           std::ranges::all_of(layers,
                               [](const auto& entry) {
                                 return !entry.control && (entry.at_load || entry.measurable);
                               }) &&
           (!offers_.empty() || std::ranges::any_of(layers_, has_choice));
  }

  // The subject holds the finalists, so the numbers in a decision always mean the same.
  Decision recall_or_refine(const Decision& alone) {
    std::string text;
    for (size_t contest = 0; contest < contests_.contests(); ++contest)
      text += digest(contests_.subject(contest)) + to_text(contests_.finalists(contest));
    for (const Entrant& layer : layers_)
      text += std::to_string(layer.contest) + to_text(layer.entry->buffers);
    const std::string subject = "chain " + digest(text);
    if (const std::optional<std::string> outcome = cache_.recall(subject))
      return from_text<Decision>(*outcome);
    try {
      Decision decision = refine(alone);
      cache_.store(subject, to_text(decision));
      return decision;
    } catch (const DeviceError& error) {
      // It needs more memory than the engine will.
      log_message(LogLevel::warning,
                  "the layers are tuned only one by one: " + error.problem().cause);
      return alone;
    }
  }

  std::vector<ChainBench::Step> steps_of(const Decision& decision, bool at_load = false) {
    std::vector<ChainBench::Step> steps;
    for (const Entrant& layer : line_up(decision).layers) {
      if (layer.entry->at_load != at_load) continue;
      steps.push_back(
          {layer.entry, &contests_.realize(layer, decision.finalists[layer.contest]).realization});
    }
    return steps;
  }

  // Changes one thing at a time, first the joints and then the kernels that take longest, and keeps
  // each change that makes the whole faster.
  Decision refine(Decision best) {
    const std::vector<ChainBench::Step> load_steps = steps_of(best, true);
    std::vector<ChainBench::Step> steps = steps_of(best);
    std::vector<std::string> sources;
    for (const auto* list : {&load_steps, &std::as_const(steps)}) {
      for (const ChainBench::Step& step : *list) sources.push_back(step.realization->source);
    }
    setup_.compiler.compile_all(sources, setup_.progress);
    ChainBench bench(schedule_, load_steps, *setup_.device, setup_.compiler);
    ChainBench::Chain holder = bench.make_chain(steps);
    const double first_us = bench.time_us(holder);
    const auto start = measure::Clock::now();
    const auto attempt = [&](const Decision& changed) {
      if (measure::seconds_since(start) > kMostChainSeconds) return;
      std::vector<ChainBench::Step> other = steps_of(changed);
      if (other == steps) return;
      ChainBench::Chain challenger = bench.make_chain(other);
      if (!bench.is_faster(challenger, holder, first_us)) return;
      std::swap(holder, challenger);
      steps = std::move(other);
      best = changed;
    };
    // A joint that lost may win among the neighbours' new kernels, so the joints get two turns.
    std::set<size_t> refined;
    for (int turn = 0; turn < 2; ++turn) {
      for (const auto& [contest, offers] : offers_) {
        if (std::abs(gain_us(contest)) <= kOpenJointShare * parts_us(offers.front()) + kOpenJointUs)
          attempt(with_joint_toggled(best, contest));
      }
      std::vector<size_t> order = by_total_time(best);
      std::erase_if(order, [&](size_t contest) { return !refined.insert(contest).second; });
      int done = 0;
      for (const size_t contest : order) {
        for (int finalist = 1; finalist < std::ssize(contests_.finalists(contest)); ++finalist) {
          Decision changed = best;
          changed.finalists[contest] = finalist;
          attempt(changed);
        }
        if (setup_.progress) setup_.progress({"tuning", ++done, static_cast<int>(order.size())});
      }
    }
    best.chain_us = bench.sustained_us(holder);
    log_message(LogLevel::debug,
                fmt::format("the chain of {} launches went from {:.1f} to {:.1f} us in {:.1f} s",
                            steps.size(), first_us, *best.chain_us, measure::seconds_since(start)));
    return best;
  }

  Decision with_joint_toggled(Decision decision, int contest) const {
    const bool is_used =
        std::ranges::count(line_up(decision).layers, contest, &Entrant::contest) > 0;
    std::erase(decision.joints, contest);
    if (!is_used) decision.joints.insert(decision.joints.begin(), contest);
    return decision;
  }

  std::vector<size_t> by_total_time(const Decision& decision) const {
    std::map<size_t, double> totals;
    for (const Entrant& layer : line_up(decision).layers) {
      if (!layer.entry->at_load) totals[layer.contest] += best_us(layer);
    }
    std::vector<size_t> order;
    order.reserve(totals.size());
    for (const auto& [contest, us] : totals) order.push_back(contest);
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t contest) { return totals[contest]; });
    return order;
  }

  const lower::Schedule& schedule_;
  const TunerSetup& setup_;
  TimingCache cache_;
  LayerTuner contests_;
  std::vector<Entrant> layers_;
  std::vector<lower::Joint> joints_;
  std::map<int, std::vector<Offer>> offers_;  // by their contests
};

}  // namespace

Tuned tune(const lower::Schedule& schedule, const TunerSetup& setup) {
  return Tuner(schedule, setup).run();
}

}  // namespace swage
