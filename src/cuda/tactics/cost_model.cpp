#include "cuda/tactics/cost_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cuda/tactics/gpu.h"

namespace swage::cuda {
namespace {

// For each Family, the nanoseconds of one unit of each amount in estimate_us, in their order there.
// bench/fit_cost_model.py prints them; these are from 11,800 times on an H100 and an H200.
using Costs = std::array<double, 19>;
constexpr std::array<Costs, static_cast<size_t>(Family::self_attention) + 1> kCosts = {{
    {454, 636, 0.0401, 811, 2.1, 393, 0.307, 1.15, 0.0131, 0.000106, 200, 0.499, 0.2, 3.45e-05,
     0.709, 0.0375, 0.0045, 0.0955, 443},
    {100, 1450, 0.0167, 1190, 2.97, 518, 0.339, 1.32, 0.0176, 0.00013, 966, 0.519, 0.186, 8.95e-05,
     0.954, 0.0411, 0.00148, 0.0838, 442},
    {767, 734, 0.0858, 272, 12.7, 184, 0.154, 0.755, 0.0728, 0.00068, 371, 0.607, 0.0199, 0.000313,
     0.946, 0.0293, 0.000755, 0.212, 567},
    {885, 217, 0.201, 126, 20.7, 134, 0.0715, 0.0624, 0.0876, 0.000505, 474, 0.532, 0.0053,
     7.76e-05, 0.76, 0.0322, 0.00343, 0.283, 579},
    {137, 508, 0.0819, 925, 21.3, 198, 0.163, 1.57, 0.0366, 0.000643, 200, 0.554, 0.0204, 0.000311,
     0.807, 0.0299, 0.00404, 0.286, 847},
    {1550, 124, 0.0101, 74.8, 16.3, 702, 0.337, 0.465, 0.0925, 0.00531, 200, 0.803, 0.0713, 0.00784,
     0.201, 0.02, 0.00415, 0.185, 570},
    {696, 107, 0.00569, 824, 29, 197, 0.0345, 1.07, 0.0295, 0.0152, 200, 0.368, 0.0188, 0.0156,
     0.0938, 0.02, 0.0383, 0.21, 807},
    {428, 97.6, 0.0307, 317, 310, 158, 0.583, 0.443, 0.1, 0.00508, 200, 0.545, 0.0198, 0.00671,
     0.184, 0.02, 0.004, 0.319, 828},
    {732, 92.8, 0.0256, 57.5, 20, 47.8, 0.3, 0.0396, 4.63, 0.0159, 200, 0.6, 0.02, 0.00529, 0.0505,
     0.0271, 0.00389, 0.147, 715},
    {396, 94.4, 0.0132, 896, 20.9, 239, 0.0537, 0.809, 0.0377, 0.00224, 200, 0.45, 0.0182, 0.00258,
     0.743, 0.02, 0.00303, 0.109, 592},
    {9.99, 997, 0.0933, 1040, 7.67, 1.11, 0.3, 0.0662, 0.0287, 0.0133, 200, 0.6, 0.0196, 0.00515,
     0.0681, 0.02, 0.00184, 0.0633, 483},
    {665, 99.2, 0.0484, 379, 19.2, 181, 0.216, 0.438, 0.095, 0.0038, 200, 0.439, 0.0198, 0.00663,
     0.184, 0.0193, 0.00398, 0.178, 695},
}};

}  // namespace

// A fixed part, and a soft maximum of five limits: how long the blocks wait, a few at a time, and
// how long the tensor cores, the copies, the instruction issue and the memory are busy.
double estimate_us(const Work& work, const Layer& layer) {
  const double share = work.blocks / Gpu::kMultiprocessors;
  const double mine = std::max(std::ceil(share), 1.0);
  const double waves = std::ceil(mine / work.resident);
  const double issues = work.instructions / std::min(work.warps, 4);
  const Costs& costs = kCosts[static_cast<size_t>(work.family)];
  size_t next = 0;
  const auto cost = [&](std::initializer_list<double> amounts) {
    double ns = 0;
    for (const double amount : amounts) ns += costs[next++] * amount;
    return ns;
  };
  const double fixed = cost({1, std::min(share / work.resident, 1.0), work.instructions});
  const std::array limits = {
      waves * cost({1, work.steps, work.trips, work.products, issues, work.accesses, work.copied,
                    work.cluster - 1.0}),
      mine * cost({work.products, work.instructions}),
      mine * cost({work.copied, work.accesses, work.stored, work.copied * share / mine}),
      mine * cost({work.instructions}), cost({memory_floor_us(layer)})};
  double cubes = 0;
  for (const double ns : limits) cubes += ns * ns * ns;
  return (fixed + std::cbrt(cubes)) / 1000;
}

Candidate estimated(std::string name, const Work& work, const Layer& layer,
                    std::function<Realization()> realize) {
  return {
      .name = std::move(name),
      .estimate_us = estimate_us(work, layer),
      .realize = std::move(realize),
      .basis = fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {}", static_cast<int>(work.family),
                           work.blocks, work.resident, work.warps, work.products, work.copied,
                           work.accesses, work.instructions, work.stored, work.steps, work.trips,
                           work.cluster, memory_floor_us(layer))};
}

double wgmma_cycles(int columns, int step_bytes) {
  return step_bytes / 32.0 * std::max(columns / 2.0, 16 + columns / 4.0);
}

double instructions_per_element(const Layer& layer) {
  double count = 1;
  for (const Instruction& instruction : layer.body) {
    if (instruction.kind == Instruction::Kind::load)
      count += layer.buffers[instruction.buffer].constant ? 0.25 : 1;
    if (instruction.kind == Instruction::Kind::cast) count += 0.5;
    if (instruction.kind != Instruction::Kind::apply) continue;
    const Fn fn = instruction.fn;
    const bool is_special = fn == Fn::exp || fn == Fn::sigmoid || fn == Fn::tanh || fn == Fn::erf;
    count += is_special ? 8 : 1;
  }
  return count;
}

double softmax_instructions(const Attention& attention, int keys) {
  return 2.0 * keys * (6 + 0.3 * static_cast<double>(attention.scores.size())) + 200;
}

}  // namespace swage::cuda
