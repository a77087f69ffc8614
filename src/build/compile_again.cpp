// Makes an engine from the portable half of a plan.

#include <algorithm>

#include "build/engine_builder.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "plan/validate.h"
#include "runtime/fit_plan.h"
#include "swage/error.h"

namespace swage {
namespace {

bool have_same_names(const std::vector<Port>& ports, const std::vector<plan::Port>& stored) {
  return std::ranges::equal(ports, stored, {}, &Port::name, &plan::Port::name);
}

Graph read_graph(const plan::Program& program, const WeightTable& weights) {
  try {
    Graph graph = parse_graph(program.graph, &weights);
    verify(graph);
    plan::expect_sound(have_same_names(graph.inputs, program.inputs) &&
                           have_same_names(graph.outputs, program.outputs),
                       "it has other inputs or outputs than the plan");
    return graph;
  } catch (const Error& error) {
    throw InputError({.cause = "the plan's graph cannot be read: " + error.problem().cause,
                      .cure = "update Swage, or rebuild the plan from the model"});
  }
}

}  // namespace
}  // namespace swage

void swage_compile_again(const swage::plan::Plan& plan, const std::string& device,
                         bool uses_libraries, std::optional<swage::Engine>& engine) {
  swage::BuildOptions options = {.device = device, .metadata = plan.metadata};
  // A plan that needed only the driver stays so.
  if (!uses_libraries) options.tactics = {"own"};
  swage::EngineBuilder builder(options);
  builder.leave_norms_unfolded();  // the plan may have been built for a largest error
  const swage::WeightTable weights(plan.weights);
  for (const swage::plan::Program& program : plan.programs)
    builder.add_program(swage::read_graph(program, weights));
  engine = std::move(builder).finish();
}
