#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "build/module_compiler.h"
#include "build/trial_data.h"
#include "lower/schedule.h"

namespace swage {

// Runs whole programs of one schedule on a device, as an engine would: at the `opt` sizes, with the
// real weights and random inputs. The schedule has no control steps.
class ChainBench {
 public:
  // Both must outlive the bench.
  struct Step {
    const lower::ScheduledLayer* entry = nullptr;
    const Realization* realization = nullptr;

    auto operator<=>(const Step&) const = default;
  };

  struct Chain {
    runtime::Memory arena;
    std::vector<void*> addresses;
    std::unique_ptr<runtime::Sequence> sequence;
  };

  ChainBench(const lower::Schedule& schedule, std::span<const Step> load_steps,
             runtime::Device& device, ModuleCompiler& compiler);

  Chain make_chain(std::span<const Step> steps);
  double time_us(Chain& chain);

  // Once the clock has settled under its load, so that the times of two benches compare.
  double sustained_us(Chain& chain);

  // Whether that is so beyond the noise. They run in turns, so that the clock's drift cancels.
  bool is_faster(Chain& challenger, Chain& holder, double holder_us);

 private:
  std::shared_ptr<const runtime::Kernel> load(const Step& step);
  int64_t bytes_of(int buffer) const;
  std::vector<double> time_in_turns(std::span<Chain* const> chains, int rounds);

  const lower::Schedule& schedule_;
  runtime::Device& device_;
  ModuleCompiler& compiler_;
  TrialData data_;
  Sizes sizes_;
  runtime::Memory fixed_;  // all but the arena
  std::vector<void*> addresses_, constants_;
  runtime::Memory arena_;
  int64_t arena_bytes_ = 0;
  std::unordered_map<std::string, std::shared_ptr<const runtime::Module>> modules_;
  std::map<Step, std::shared_ptr<const runtime::Kernel>> kernels_;
};

}  // namespace swage
