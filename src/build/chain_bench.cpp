#include "build/chain_bench.h"

#include <algorithm>
#include <array>

#include "build/arena.h"
#include "measure/timing.h"

namespace swage {

ChainBench::ChainBench(const lower::Schedule& schedule, std::span<const Step> load_steps,
                       runtime::Device& device, ModuleCompiler& compiler)
    : schedule_(schedule),
      device_(device),
      compiler_(compiler),
      data_(device),
      addresses_(schedule.buffers.size()),
      constants_(schedule.buffers.size()) {
  for (const auto& [name, range] : schedule.symbols) sizes_[name] = range.opt;
  std::map<int, int64_t> offsets;
  int64_t total = 0;
  for (int i = 0; i < std::ssize(schedule.buffers); ++i) {
    if (schedule.buffers[i].space == plan::Space::arena) continue;
    offsets[i] = total;
    total += round_up(bytes_of(i) + 1, plan::kAlignment).constant();
  }
  fixed_ = device.allocate(total);
  for (const auto& [number, offset] : offsets) {
    const lower::Buffer& buffer = schedule.buffers[number];
    void* address = addresses_[number] = static_cast<std::byte*>(fixed_.get()) + offset;
    if (buffer.is_constant()) constants_[number] = address;
    if (buffer.space == plan::Space::weight)
      device.copy(address, buffer.weight.data(), buffer.weight.byte_size(), data_.stream());
    if (buffer.space == plan::Space::input)
      data_.fill_randomly(address, bytes_of(number), buffer.dtype);
  }
  for (const Step& step : load_steps)
    device.sequence({load(step)}, {.graphs = false})->run({sizes_, addresses_}, data_.stream());
  device.synchronize(data_.stream());
}

ChainBench::Chain ChainBench::make_chain(std::span<const Step> steps) {
  std::map<int, size_t> positions;
  std::vector<Lifetime> lifetimes;
  std::vector<std::shared_ptr<const runtime::Kernel>> kernels;
  for (int step = 0; step < std::ssize(steps); ++step) {
    const lower::ScheduledLayer& entry = *steps[step].entry;
    kernels.push_back(load(steps[step]));
    for (size_t i = 0; i < entry.buffers.size(); ++i) {
      const int buffer = entry.buffers[i];
      if (schedule_.buffers[buffer].space != plan::Space::arena) continue;
      const auto [position, is_new] = positions.try_emplace(buffer, lifetimes.size());
      if (is_new)
        lifetimes.push_back({entry.layer.buffers[i].internal ? 0 : bytes_of(buffer), step});
      lifetimes[position->second].last = step;
    }
  }
  const ArenaLayout layout = place_in_arena(lifetimes);
  if (layout.bytes > arena_bytes_) arena_ = device_.allocate(arena_bytes_ = layout.bytes);
  Chain chain = {arena_, addresses_, device_.sequence(std::move(kernels), {})};
  for (const auto& [buffer, position] : positions)
    chain.addresses[buffer] = static_cast<std::byte*>(arena_.get()) + layout.offsets[position];
  time_in_turns(std::array{&chain}, 2);  // the second run makes its graph
  return chain;
}

double ChainBench::time_us(Chain& chain) {
  return summarize(time_in_turns(std::array{&chain}, 15)).median * 1000;
}

double ChainBench::sustained_us(Chain& chain) {
  constexpr double kSpanUs = 200e3;
  const int runs =
      static_cast<int>(std::clamp(kSpanUs / std::max(time_us(chain), 1.0), 1.0, 200.0));
  time_in_turns(std::array{&chain}, runs);
  return summarize(time_in_turns(std::array{&chain}, runs)).median * 1000;
}

bool ChainBench::is_faster(Chain& challenger, Chain& holder, double holder_us) {
  constexpr double kFirstLookUs = 3000;
  constexpr double kLeastGain = 5e-4;
  const auto gains = [&](int rounds) {
    const std::vector<double> ms = time_in_turns(std::array{&holder, &challenger}, rounds + 1);
    std::vector<double> differences;
    for (size_t i = 2; i < ms.size(); i += 2) differences.push_back(1000 * (ms[i] - ms[i + 1]));
    std::ranges::sort(differences);
    return differences;
  };
  const int rounds =
      static_cast<int>(std::clamp(kFirstLookUs / std::max(holder_us, 1.0), 3.0, 12.0));
  if (gains(rounds)[rounds / 2] <= kLeastGain * holder_us) return false;
  // It must also win three of four further rounds.
  const std::vector<double> further = gains(4 * rounds);
  return further[rounds] > 0 && further[further.size() / 2] > kLeastGain * holder_us;
}

std::shared_ptr<const runtime::Kernel> ChainBench::load(const Step& step) {
  std::shared_ptr<const runtime::Kernel>& kernel = kernels_[step];
  if (kernel) return kernel;
  const std::string& source = step.realization->source;
  std::shared_ptr<const runtime::Module>& module = modules_[source];
  if (!module && !source.empty()) module = device_.load_module(compiler_.binary(source));
  plan::Step launch;
  launch.name = step.entry->name;
  launch.buffers = step.entry->buffers;
  launch.payload = step.realization->payload;
  return kernel = device_.load_kernel(launch, module, constants_);
}

int64_t ChainBench::bytes_of(int buffer) const {
  const lower::Buffer& use = schedule_.buffers[buffer];
  return std::max<int64_t>(use.size.opt(), 0) * static_cast<int64_t>(size_of(use.dtype));
}

std::vector<double> ChainBench::time_in_turns(std::span<Chain* const> chains, int rounds) {
  size_t turn = 0;
  const auto run = [&] {
    Chain& chain = *chains[turn++ % chains.size()];
    chain.sequence->run({sizes_, chain.addresses}, data_.stream());
  };
  return measure::time_runs({device_, data_.stream(), run},
                            rounds * static_cast<int>(chains.size()));
}

}  // namespace swage
