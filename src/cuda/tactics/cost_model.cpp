#include "cuda/tactics/cost_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cuda/tactics/gpu.h"

namespace swage::cuda {
namespace {

// For each Family, the nanoseconds of one unit of each amount in estimate_us, in their order there.
// bench/fit_cost_model.py prints them; these are from 8,100 times on an H200.
using Costs = std::array<double, 19>;
constexpr std::array<Costs, static_cast<size_t>(Family::self_attention) + 1> kCosts = {{
    {585, 546, 0.0623, 704, 1.86, 302, 0.369, 1.29, 0.0117, 9.73e-05, 200, 0.448, 0.197, 3.69e-05,
     0.697, 0.0372, 0.00417, 0.162, 340},
    {27, 1330, 0.0387, 1430, 1.88, 382, 0.332, 1.07, 0.0112, 8.63e-05, 684, 0.518, 0.204, 5.46e-05,
     0.813, 0.0413, 0.00259, 0.0913, 371},
    {1190, 110, 0.117, 114, 12.7, 134, 0.209, 0.36, 0.0627, 0.000656, 501, 0.595, 0.0761, 0.000742,
     0.748, 0.0353, 0.00147, 0.25, 509},
    {1060, 131, 0.225, 104, 19.1, 136, 0.0674, 0.132, 0.0887, 0.00131, 385, 0.517, 0.0102, 0.000378,
     0.863, 0.0357, 0.000605, 0.225, 576},
    {223, 260, 0.135, 1030, 55.6, 124, 0.0847, 1.46, 0.039, 0.000911, 200, 0.771, 0.022, 0.000542,
     0.701, 0.0373, 0.00299, 0.297, 814},
    {1880, 55.7, 0.0192, 67.8, 15.3, 665, 0.396, 0.422, 0.0872, 0.00363, 200, 0.789, 0.0516,
     0.00837, 0.268, 0.02, 0.00446, 0.189, 568},
    {736, 105, 0.00933, 955, 22.3, 202, 0.0596, 1.2, 0.0446, 0.00562, 200, 0.408, 0.0191, 0.0269,
     0.0907, 0.02, 0.0252, 0.197, 912},
    {764, 92.8, 0.0544, 392, 62, 196, 0.372, 0.744, 0.104, 0.00721, 200, 0.535, 0.0198, 0.00841,
     0.194, 0.02, 0.00452, 0.311, 810},
    {795, 238, 0.0998, 85, 20, 31.8, 0.3, 0.0648, 3.38, 0.0144, 200, 0.6, 0.0199, 0.00535, 0.0795,
     0.0218, 0.00474, 0.11, 670},
    {335, 103, 0.0172, 911, 21, 245, 0.0844, 0.64, 0.0489, 0.00259, 200, 0.415, 0.0188, 0.00355,
     0.743, 0.02, 0.00461, 0.124, 448},
    {11.3, 1440, 0.0293, 955, 12.8, 5.47, 0.3, 0.189, 0.622, 0.0118, 200, 0.6, 0.0185, 0.00166,
     0.16, 0.02, 0.00112, 0.0385, 371},
    {1190, 110, 0.117, 114, 12.7, 134, 0.209, 0.36, 0.0627, 0.000656, 501, 0.595, 0.0761, 0.000742,
     0.748, 0.0353, 0.00147, 0.25, 509},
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
