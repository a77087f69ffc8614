// The pipeline: graph, portable passes, lowering, tuning, plan.

#include "swage/build.h"

#include <fmt/core.h>

#include <algorithm>

#include "build/dump.h"
#include "build/plan_assembler.h"
#include "build/profile.h"
#include "ir/network_state.h"
#include "ir/reference.h"
#include "lower/lower.h"
#include "passes/pipeline.h"
#include "runtime/make_engine.h"
#include "swage/error.h"

namespace swage {
namespace {

void expect_valid(const BuildOptions& options) {
  if (!options.target.empty() && options.device == "cpu") {
    throw InputError(
        {.cause = fmt::format("the target '{}' is a GPU, but the device is 'cpu'", options.target),
         .cure = "give only one of them"});
  }
  for (const std::string& tactic : options.tactics) {
    if (tactic == "own" || tactic == "cublas" || tactic == "cudnn") continue;
    throw InputError({.cause = fmt::format("'{}' is not a kind of tactic", tactic),
                      .cure = "use any of: own, cublas, cudnn"});
  }
}

class Build {
 public:
  explicit Build(const BuildOptions& options)
      : options_(options),
        device_(options.target.empty() ? runtime::open_device(options.device) : nullptr),
        backend_(device_ && device_->is_host()
                     ? make_cpu_backend()
                     : make_cuda_backend(device_ ? device_->target() : options.target)),
        cache_folder_(options.cache.empty() ? default_cache_folder() : options.cache),
        compiler_(*backend_, cache_folder_),
        assembler_(backend_->target(), compiler_),
        dump_(options.dump) {}

  void add_program(const NetworkState& network, const Profile& profile) {
    Graph graph = instantiate(network, profile);
    dump_graph("imported", graph);
    run_portable_passes(
        graph, {options_.precision, options_.fast_io,
                [&](std::string_view pass, const Graph& result) { dump_graph(pass, result); },
                options_.layer_precisions});
    assembler_.begin_program(graph);

    const lower::Schedule schedule = lower::lower_graph(graph, backend_->storage());
    dump_.write("layers.txt", [&] { return print_schedule(schedule); });
    const std::unique_ptr<Libraries> libraries =
        device_ && !device_->is_host() ? make_cuda_libraries(*device_, options_.tactics, schedule)
                                       : nullptr;
    const std::vector<Choice> choices =
        tune(schedule.layers, {*backend_, compiler_, device_.get(), cache_folder_,
                               options_.progress, libraries.get(), options_.timings});
    for (size_t i = 0; i < choices.size(); ++i) {
      const std::string& source = choices[i].realization.source;
      if (!source.empty()) dump_.write(fmt::format("layer-{}.cu", i), [&] { return source; });
    }
    assembler_.add_steps(schedule, choices);
  }

  Engine finish() && {
    plan::Plan plan = std::move(assembler_).finish();
    plan.metadata = options_.metadata;
    return runtime::make_engine(std::move(plan), device_);
  }

 private:
  void dump_graph(std::string_view stage, const Graph& graph) {
    dump_.write(fmt::format("{}.graph", stage), [&] {
      WeightTable weights;
      return print_graph(graph, &weights);
    });
  }

  const BuildOptions& options_;
  std::shared_ptr<runtime::Device> device_;
  std::unique_ptr<Backend> backend_;
  std::filesystem::path cache_folder_;
  ModuleCompiler compiler_;
  PlanAssembler assembler_;
  Dump dump_;
};

}  // namespace

Engine build(const Network& network, const BuildOptions& options) {
  expect_valid(options);
  Build build(options);
  if (options.profiles.empty()) build.add_program(network.state(), {});
  for (const Profile& profile : options.profiles) build.add_program(network.state(), profile);
  return std::move(build).finish();
}

TensorMap run_reference(const Network& network, const TensorMap& inputs) {
  const NetworkState& state = network.state();
  Profile profile;
  TensorMap converted;
  for (const Declaration& input : state.inputs) {
    // The inputs of an engine with fast I/O are f16.
    const Tensor& given = inputs.at(input.name);
    converted.set(input.name, is_float(given.dtype()) && is_float(input.dtype)
                                  ? given.cast(input.dtype)
                                  : given);
    profile.shapes[input.name] = given.shape();
    if (is_integer(given.dtype()) && given.size() <= kMostSizeValues) {
      const Tensor wide = given.cast(DType::i64);
      profile.values[input.name] =
          Ints(wide.values<int64_t>().begin(), wide.values<int64_t>().end());
    }
  }
  return evaluate_graph(instantiate(state, profile), converted);
}

}  // namespace swage
