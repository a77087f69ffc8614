#include "runtime/shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/check.h"
#include "plan/validate.h"

namespace swage::runtime {
namespace {

using Inputs = std::span<const Extents* const>;

std::optional<Problem> match_symbol(const Atom& symbol, int64_t size, Sizes& sizes) {
  if (!symbol.range.contains(size)) {
    return Problem{
        .cause = fmt::format("dimension '{}' is {}, but the plan covers {} to {}", symbol.name,
                             size, symbol.range.min, symbol.range.max),
        .cure = fmt::format("pass an input in that range, or rebuild with a profile that includes "
                            "{}={}",
                            symbol.name, size)};
  }
  const int64_t earlier = sizes.try_emplace(symbol.name, size).first->second;
  if (earlier == size) return std::nullopt;
  return Problem{
      .cause = fmt::format("dimension '{}' is {} here, but {} in an earlier input or axis",
                           symbol.name, size, earlier),
      .cure = fmt::format("give '{}' the same size wherever it occurs", symbol.name)};
}

std::optional<Problem> match_port(const plan::Port& port, const Extents& shape, Sizes& sizes) {
  const auto mismatch = [&](const std::string& cause) {
    return Problem{.cause = cause,
                   .cure = fmt::format("pass an input of shape {}, or rebuild for this one",
                                       to_string(port.shape))};
  };
  if (shape.size() != port.shape.size()) {
    return mismatch(
        fmt::format("its rank is {}, but the plan needs {}", shape.size(), port.shape.size()));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim& dim = port.shape[axis];
    if (const Atom* symbol = plan::as_symbol(dim)) {
      if (auto problem = match_symbol(*symbol, shape[axis], sizes)) return problem;
    } else if (dim.constant() != shape[axis]) {
      return mismatch(fmt::format("axis {} has size {}, but the plan needs {}", axis, shape[axis],
                                  dim.constant()));
    }
  }
  return std::nullopt;
}

// Fills `sizes`, or says why the program does not fit.
std::optional<Problem> match_program(const plan::Program& program, Inputs inputs, Sizes& sizes) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const plan::Port& port = program.inputs[i];
    if (std::optional<Problem> problem = match_port(port, *inputs[i], sizes)) {
      problem->where = describe_input(port.name, port.dtype, *inputs[i]);
      return problem;
    }
  }
  return std::nullopt;
}

double count_shapes(const plan::Program& program) {
  double count = 1;
  for (const auto& [name, range] : program.symbols) {
    count *= static_cast<double>(range.max - range.min + 1);
  }
  return count;
}

std::vector<size_t> tightest_first(const std::vector<plan::Program>& programs) {
  std::vector<size_t> order(programs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(count_shapes(programs[i]), i); });
  return order;
}

RunShapes choose_program(const plan::Plan& plan, Inputs inputs) {
  Problem widest;
  for (const size_t program : tightest_first(plan.programs)) {
    RunShapes run;
    run.program = program;
    std::optional<Problem> problem = match_program(plan.programs[program], inputs, run.sizes);
    if (!problem) return run;
    widest = std::move(*problem);
  }
  if (plan.programs.size() > 1) {
    widest.cause = fmt::format("none of the {} profiles fits; in the widest, {}",
                               plan.programs.size(), widest.cause);
  }
  throw ShapeError(std::move(widest));
}

std::string describe_sizes(const Sizes& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, size);
  }
  return text;
}

void check_requirement(const Requirement& requirement, const Sizes& sizes) {
  const int64_t left = requirement.left.evaluate(sizes);
  const int64_t right = requirement.right.evaluate(sizes);
  if (requirement.equal ? left == right : left >= right) return;
  throw ShapeError(
      {.where = requirement.node.empty() ? "" : fmt::format("node '{}'", requirement.node),
       .cause = fmt::format(
           "with {}, {} are {} and {}, but {}", describe_sizes(sizes), requirement.what, left,
           right, requirement.equal ? "they must be equal" : "the first must not be less"),
       .cure = fmt::format("pass inputs for which {} {} {}", requirement.left.str(),
                           requirement.equal ? "==" : ">=", requirement.right.str())});
}

size_t count_bytes(DType dtype, const Extents& shape) {
  return Tensor::borrow(dtype, shape, nullptr).byte_size();
}

std::vector<const plan::Port*> ports_of(const plan::Program& program) {
  std::vector<const plan::Port*> ports;
  ports.reserve(program.inputs.size() + program.outputs.size());
  for (const plan::Port& port : program.inputs) ports.push_back(&port);
  for (const plan::Port& port : program.outputs) ports.push_back(&port);
  return ports;
}

}  // namespace

RunShapes resolve_shapes(const plan::Plan& plan, Inputs inputs) {
  RunShapes run = choose_program(plan, inputs);
  const plan::Program& program = plan.programs[run.program];
  for (const Requirement& requirement : program.requirements) {
    check_requirement(requirement, run.sizes);
  }
  for (const plan::Port* port : ports_of(program)) {
    run.shapes.push_back(evaluate(port->shape, run.sizes));
    run.bytes.push_back(located([&] { return fmt::format("tensor '{}'", port->name); },
                                [&] { return count_bytes(port->dtype, run.shapes.back()); }));
  }
  return run;
}

std::vector<size_t> largest_bytes(const plan::Plan& plan) {
  std::vector<size_t> bytes;
  for (const plan::Program& program : plan.programs) {
    const std::vector<const plan::Port*> ports = ports_of(program);
    bytes.resize(ports.size());
    for (size_t i = 0; i < ports.size(); ++i) {
      Extents largest;
      for (const Dim& dim : ports[i]->shape) largest.push_back(dim.max());
      bytes[i] = std::max(bytes[i], count_bytes(ports[i]->dtype, largest));
    }
  }
  return bytes;
}

std::string describe_input(const std::string& name, DType dtype, const Extents& shape) {
  return fmt::format("node '{}' (graph input, {}[{}])", name, to_string(dtype),
                     fmt::join(shape, ", "));
}

}  // namespace swage::runtime
