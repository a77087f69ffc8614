#pragma once

#include <memory>

#include "build/dump.h"
#include "build/plan_assembler.h"
#include "passes/pipeline.h"
#include "swage/build.h"

namespace swage {

// Turns graphs into the programs of one engine: lowering, tuning and the plan.
class EngineBuilder {
 public:
  explicit EngineBuilder(const BuildOptions& options) : EngineBuilder(options, true) {}

  // For an engine that the build itself runs. The cost model chooses its kernels, and it is for the
  // CPU if `options` name a target.
  static EngineBuilder for_probe(const BuildOptions& options);

  // Folding changes the rounding a little, which the trials for a `max_error` have not seen.
  void leave_norms_unfolded() { folds_norms_ = false; }

  // Runs the portable passes first.
  void add_program(Graph graph, PassOptions passes);

  // Sees each stored node as it is lowered, with its layer's anchor or else itself, and may name an
  // output that gets a copy. This changes no layer of the graph.
  using Tap = std::function<std::optional<std::string>(Node& stored, const Node& lead)>;

  void add_program(Graph graph) { add_tapped_program(std::move(graph), {}); }
  void add_tapped_program(Graph graph, const Tap& tap);

  Engine finish() &&;

 private:
  EngineBuilder(BuildOptions options, bool measures);

  bool joins_layers() const;
  Tuned tune_schedule(const lower::Schedule& schedule);
  lower::Schedule lower_with(const Tap& tap, Graph& graph);
  void dump_graph(std::string_view stage, const Graph& graph);

  BuildOptions options_;
  bool measures_;
  bool folds_norms_ = !options_.max_error;
  std::shared_ptr<runtime::Device> device_;
  std::unique_ptr<Backend> backend_;
  std::filesystem::path cache_folder_;
  ModuleCompiler compiler_;
  PlanAssembler assembler_;
  Dump dump_;
};

}  // namespace swage
