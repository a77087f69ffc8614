#include "build/engine_builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "lower/graph_lowering.h"
#include "lower/lower.h"
#include "lower/norm_folding.h"
#include "runtime/make_engine.h"
#include "runtime/open_device.h"

namespace swage {

EngineBuilder::EngineBuilder(BuildOptions options, bool measures)
    : options_(std::move(options)),
      measures_(measures),
      device_(options_.target.empty() ? runtime::open_device_quietly(options_.device) : nullptr),
      backend_(device_ && device_->is_host()
                   ? make_cpu_backend()
                   : make_cuda_backend(device_ ? device_->target() : options_.target)),
      cache_folder_(options_.cache.empty() ? default_cache_folder() : options_.cache),
      compiler_(*backend_, cache_folder_),
      assembler_(backend_->target(), compiler_),
      dump_(options_.dump) {}

EngineBuilder EngineBuilder::for_probe(const BuildOptions& options) {
  return {{.device = options.target.empty() ? options.device : "cpu", .cache = options.cache},
          false};
}

void EngineBuilder::add_program(Graph graph, PassOptions passes) {
  dump_graph("imported", graph);
  passes.observe = [&](std::string_view pass, const Graph& result) { dump_graph(pass, result); };
  run_portable_passes(graph, passes);
  add_program(std::move(graph));
}

void EngineBuilder::add_tapped_program(Graph graph, const Tap& tap) {
  assembler_.begin_program(graph);
  std::optional<Graph> folded =
      joins_layers() && folds_norms_ ? lower::with_folded_norms(graph) : std::nullopt;
  Tuned best = tune_schedule(lower_with(tap, graph));
  if (folded) {
    Tuned other = tune_schedule(lower_with(tap, *folded));
    if (other.is_faster_than(best)) best = std::move(other);
  }
  dump_.write("layers.txt", [&] { return print_schedule(best.schedule); });
  for (size_t i = 0; i < best.choices.size(); ++i) {
    const std::string& source = best.choices[i].realization.source;
    if (!source.empty()) dump_.write(fmt::format("layer-{}.cu", i), [&] { return source; });
  }
  assembler_.add_steps(best.schedule, best.choices);
}

// Probes keep the layers as they are, and without our own kernels the libraries take single ones.
bool EngineBuilder::joins_layers() const {
  return measures_ && backend_->storage().joins_layers &&
         (options_.tactics.empty() || std::ranges::count(options_.tactics, "own") > 0);
}

Tuned EngineBuilder::tune_schedule(const lower::Schedule& schedule) {
  runtime::Device* bench = measures_ ? device_.get() : nullptr;
  const std::unique_ptr<Libraries> libraries =
      bench && !bench->is_host() ? make_cuda_libraries(*bench, options_.tactics, schedule)
                                 : nullptr;
  return tune(schedule, {*backend_, compiler_, bench, cache_folder_, options_.progress,
                         libraries.get(), options_.timings, joins_layers()});
}

Engine EngineBuilder::finish() && {
  plan::Plan plan = std::move(assembler_).finish();
  plan.metadata = options_.metadata;
  return runtime::make_engine(std::move(plan), device_);
}

lower::Schedule EngineBuilder::lower_with(const Tap& tap, Graph& graph) {
  int port = static_cast<int>(graph.outputs.size());
  const auto copy_out = [&](lower::GraphLowering& lowering, Node& node) {
    const auto group = lowering.fusion().groups.find(&node);
    const bool is_root = group != lowering.fusion().groups.end();
    if (!tap || node.types.empty() || (!is_root && !lower::is_opaque(node))) return;
    const std::optional<std::string> name =
        tap(node, is_root && group->second.anchor ? *group->second.anchor : node);
    if (!name) return;
    const auto& [dtype, shape] = node.types.front();
    assembler_.add_output({*name, dtype, shape});
    lowering.copy(
        node.value(),
        lowering.writer().add_buffer(
            {.space = plan::Space::output, .port = port++, .dtype = dtype, .rounded_to = dtype},
            shape, lower::row_major(node.value().rank())));
  };
  return lower::lower_graph(graph, backend_->storage(), copy_out);
}

void EngineBuilder::dump_graph(std::string_view stage, const Graph& graph) {
  dump_.write(fmt::format("{}.graph", stage), [&] {
    WeightTable weights;
    return print_graph(graph, &weights);
  });
}

}  // namespace swage
