// Each case runs once for each of several candidates of its layers, against the reference.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "base/fields.h"
#include "cuda/driver/launch_record.h"
#include "cuda/tactics/gpu.h"
#include "ir/reference.h"
#include "kernels/guarded_run.h"
#include "kernels/kernel_case.h"
#include "lower/joints.h"
#include "lower/lower.h"
#include "lower/norm_folding.h"
#include "ops/quantize.h"
#include "ops/transpose.h"
#include "passes/pipeline.h"
#include "support/tensors.h"
#include "swage/measure.h"

namespace swage::testing {
namespace {

constexpr std::array kOtherTargets = {"sm_75",  "sm_80",  "sm_86",  "sm_87",  "sm_89",
                                      "sm_100", "sm_103", "sm_110", "sm_120", "sm_121"};

Graph graph_of(const KernelCase& test) {
  Graph graph;
  CaseBuilder builder(graph);
  test.define(builder);
  return graph;
}

bool offers(const std::vector<Candidate>& candidates, const std::string& tactic) {
  return std::ranges::any_of(
      candidates, [&](const Candidate& candidate) { return candidate.name.starts_with(tactic); });
}

// The longest joints come first.
lower::Schedule joined_schedule(Graph& graph, const Backend& backend, const std::string& tactic) {
  if (std::optional<Graph> folded = lower::with_folded_norms(graph)) graph = std::move(*folded);
  const lower::Schedule schedule = lower::lower_graph(graph, backend.storage());
  std::vector<lower::Joint> joints = lower::propose_joints(schedule);
  std::ranges::stable_sort(joints, std::greater(),
                           [](const lower::Joint& joint) { return joint.positions.size(); });
  std::vector<const lower::Joint*> taken;
  std::set<int> positions;
  for (const lower::Joint& joint : joints) {
    if (std::ranges::any_of(joint.positions,
                            [&](int position) { return positions.contains(position); }) ||
        !offers(backend.candidates(joint.entry.layer), tactic))
      continue;
    positions.insert(joint.positions.begin(), joint.positions.end());
    taken.push_back(&joint);
  }
  EXPECT_FALSE(taken.empty()) << "no joint offers " << tactic;
  return lower::apply_joints(schedule, taken);
}

struct Round {
  std::vector<Realization> kernels;
  std::string names;
};

// A case, lowered and compiled for one back end.
class Compiled {
 public:
  Compiled(const KernelCase& test, const Backend& backend, size_t most_rounds)
      : graph(graph_of(test)), compiler(backend, default_cache_folder()) {
    run_portable_passes(graph, {test.precision, test.fast_io});
    schedule = test.joins && backend.storage().joins_layers
                   ? joined_schedule(graph, backend, test.tactic)
                   : lower::lower_graph(graph, backend.storage());
    size_t most_candidates = 1;
    for (const auto& entry : schedule.layers) {
      most_candidates = std::max(most_candidates,
                                 candidates.emplace_back(backend.candidates(entry.layer)).size());
    }
    rounds.resize(std::min(most_rounds, most_candidates));
    std::vector<std::string> sources;
    for (size_t round = 0; round < rounds.size(); ++round) {
      for (const auto& choices : candidates) {
        const size_t last = std::max<size_t>(rounds.size(), 2) - 1;
        const Candidate& pick = choices[(round * (choices.size() - 1) + last / 2) / last];
        sources.push_back(rounds[round].kernels.emplace_back(pick.realize()).source);
        rounds[round].names += pick.name + "; ";
      }
    }
    compiler.compile_all(sources);
  }

  Graph graph;
  lower::Schedule schedule;
  std::vector<std::vector<Candidate>> candidates;
  std::vector<Round> rounds;
  ModuleCompiler compiler;
};

Tensor in_memory_order(const Tensor& tensor, const Port& port) {
  Tensor result = tensor;
  if (port.channels_last) {
    const Ints& shape = tensor.shape();
    result = Tensor(tensor.dtype(), {shape[0], shape[2], shape[3], shape[1]});
    Sizes none;
    op::Transpose{{0, 2, 3, 1}}.evaluate({{&tensor, 1}, {&result, 1}, none});
  }
  return result.reshaped({result.size()});
}

// Four units in the last place of the operands of products.
double tolerance_of(Precision precision) {
  if (precision == Precision::fp32) return 2e-5;
  return precision == Precision::bf16 ? 3.2e-2 : 4e-3;
}

// A level may be the neighbour of the right one, but only near a boundary, which is rare.
Difference compare_levels(const Tensor& got, const Tensor& expected) {
  const DType dtype = got.dtype();
  const Tensor values = got.cast(DType::f32);
  const Tensor wanted = expected.cast(DType::f32);
  EXPECT_LE(compare(values, wanted).beyond_tolerance, 2 + got.size() / 20);
  if (is_integer(dtype)) return compare(values, wanted, 1);
  // Near 0, FP8 has finer steps than the tensor cores have for their sums of it.
  const double coarseness = op::levels_of(dtype).highest / 2048;
  return compare(values, wanted, coarseness, dtype == DType::f8e4m3 ? 0.125 : 0.25);
}

void expect_matches_reference(const KernelCase& test, Compiled& compiled, runtime::Device& device,
                              int64_t Range::* which_size) {
  const Graph original = graph_of(test);
  Sizes sizes;
  TensorMap named;
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < original.inputs.size(); ++i) {
    const auto& [dtype, shape] = original.inputs[i].value.type();
    for (const Dim& dim : shape) {
      dim.for_each_leaf([&](const Atom& symbol) { sizes[symbol.name] = symbol.range.*which_size; });
    }
    // Values that FP16 holds, so that converting the inputs adds no error.
    const Tensor values =
        random_tensor(is_float(dtype) ? DType::f16 : dtype, evaluate(shape, sizes), i + 100);
    named.set(original.inputs[i].name, values.cast(dtype));
    const Port& port = compiled.graph.inputs[i];
    inputs.push_back(in_memory_order(values.cast(port.value.dtype()), port));
  }
  if (sizes.empty() && which_size != &Range::opt) return;
  const TensorMap expected = evaluate_graph(original, named);

  const double tolerance = tolerance_of(test.precision);
  bool guarded = which_size != &Range::max;
  for (const Round& round : compiled.rounds) {
    const std::vector<Tensor> outputs = run_guarded(compiled.schedule, round.kernels, inputs, sizes,
                                                    device, compiled.compiler, guarded);
    guarded = !guarded;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Port& port = compiled.graph.outputs[i];
      const Tensor wanted = in_memory_order(expected.at(port.name), port);
      const bool has_levels = is_8_bit(wanted.dtype()) && test.quantizes;
      const Difference difference = has_levels ? compare_levels(outputs[i], wanted)
                                               : compare(outputs[i], wanted, tolerance, tolerance);
      EXPECT_EQ(difference.beyond_tolerance, 0)
          << "of " << describe(expected.at(port.name)) << " in " << port.name << ", by up to "
          << difference.max_absolute << ", with " << round.names;
    }
  }
}

void run_on(const KernelCase& test, runtime::Device& device, const Backend& backend) {
  constexpr size_t kMostRounds = 16;
  Compiled compiled(test, backend, kMostRounds);
  for (const auto which_size : {&Range::min, &Range::opt, &Range::max}) {
    expect_matches_reference(test, compiled, device, which_size);
  }
}

using KernelTest = ::testing::TestWithParam<KernelCase>;

TEST_P(KernelTest, MatchesTheReferenceOnCpu) {
  run_on(GetParam(), *runtime::open_device("cpu"), *make_cpu_backend());
}

TEST_P(KernelTest, MatchesTheReferenceOnCuda) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  const auto device = runtime::open_device("cuda");
  run_on(GetParam(), *device, *make_cuda_backend(device->target()));
}

TEST_P(KernelTest, MatchesTheReferenceOnCudaWithoutWgmma) {
  if (!has_gpu()) GTEST_SKIP() << "there is no GPU";
  if (!GetParam().tactic.starts_with("wgmma")) GTEST_SKIP() << "it uses no wgmma anyway";
  if (GetParam().joins) GTEST_SKIP() << "joints need wgmma";
  const auto device = runtime::open_device("cuda");
  setenv("SWAGE_NO_WGMMA", "1", 1);
  const auto backend = make_cuda_backend(device->target());
  unsetenv("SWAGE_NO_WGMMA");
  run_on(GetParam(), *device, *backend);
}

TEST_P(KernelTest, CompilesForHopperAndAnotherTarget) {
  const auto hopper = make_cuda_backend("sm_90");
  const Compiled compiled(GetParam(), *hopper, 2);
  bool offered = false;
  for (size_t i = 0; i < compiled.candidates.size(); ++i) {
    EXPECT_EQ(std::ranges::count(compiled.candidates[i], true, &Candidate::plain),
              compiled.schedule.layers[i].layer.parts.empty() ? 1 : 0);
    offered |= offers(compiled.candidates[i], GetParam().tactic);
  }
  EXPECT_TRUE(offered) << "no layer offers " << GetParam().tactic;

  // The cases share out the other targets; `EveryTarget` has one case of each family for all.
  const std::string& name = GetParam().name;
  const auto other = make_cuda_backend(kOtherTargets[name.size() % kOtherTargets.size()]);
  EXPECT_EQ(Compiled(GetParam(), *other, 1).rounds[0].names.find("wgmma"), std::string::npos);
}

using EveryTarget = ::testing::TestWithParam<const char*>;

TEST_P(EveryTarget, CompilesTheTensorCoreKernelsWithinItsSharedMemory) {
  const auto backend = make_cuda_backend(GetParam());
  const cuda::Gpu gpu = cuda::parse_target(GetParam());
  for (const KernelCase& test : {gemm_cases().front(), attention_cases().front()}) {
    const Compiled compiled(test, *backend, 1);
    EXPECT_EQ(compiled.rounds[0].names.find("simt") == std::string::npos, gpu.has_mma());
    for (const auto& choices : compiled.candidates) {
      for (const Candidate& candidate : choices) {
        EXPECT_LE(from_text<cuda::LaunchRecord>(candidate.realize().payload).shared_bytes,
                  gpu.shared_bytes_per_block())
            << candidate.name;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, EveryTarget, ::testing::ValuesIn(kOtherTargets));

std::string name_of(const ::testing::TestParamInfo<KernelCase>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(Attention, KernelTest, ::testing::ValuesIn(attention_cases()), name_of);
INSTANTIATE_TEST_SUITE_P(Gemm, KernelTest, ::testing::ValuesIn(gemm_cases()), name_of);
INSTANTIATE_TEST_SUITE_P(Joints, KernelTest, ::testing::ValuesIn(joint_cases()), name_of);
INSTANTIATE_TEST_SUITE_P(Loops, KernelTest, ::testing::ValuesIn(loop_cases()), name_of);
INSTANTIATE_TEST_SUITE_P(Quantized, KernelTest, ::testing::ValuesIn(quantized_cases()), name_of);
INSTANTIATE_TEST_SUITE_P(Standalone, KernelTest, ::testing::ValuesIn(standalone_cases()), name_of);

}  // namespace
}  // namespace swage::testing
