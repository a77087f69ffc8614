#include "plan/validate.h"

#include <algorithm>
#include <set>

#include "swage/error.h"

namespace swage::plan {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 48;

bool is_index(int index, const auto& items) { return index >= 0 && index < std::ssize(items); }

bool is_byte_count(int64_t bytes) { return bytes >= 0 && bytes <= kMostBytes; }

bool lies_within(const Buffer& buffer, int64_t bytes) {
  return buffer.offset + buffer.bytes <= bytes;
}

void validate_buffer(const Buffer& buffer, const Plan& plan) {
  expect_sound(buffer.space <= Space::status, "a buffer is of an unknown kind");
  expect_sound(is_byte_count(buffer.offset) && is_byte_count(buffer.bytes),
               "a buffer has an impossible size or offset");
  if (buffer.space == Space::weight) {
    expect_sound(is_index(buffer.index, plan.weights), "a buffer names a missing weight");
    expect_sound(std::cmp_less_equal(buffer.bytes, plan.weights[buffer.index].byte_size()),
                 "a buffer is larger than its weight");
  } else if (buffer.space == Space::packed) {
    expect_sound(lies_within(buffer, plan.packed_bytes), "a buffer leaves the packed weights");
  } else if (buffer.space == Space::status) {
    expect_sound(is_index(buffer.index, plan.buffers), "a status word has an impossible number");
  }
}

void validate_steps(const std::vector<Step>& steps, const Program& program, const Plan& plan) {
  for (const Step& step : steps) {
    expect_sound(step.module == -1 || is_index(step.module, plan.modules),
                 "a step names a missing module");
    for (const int number : step.buffers) {
      expect_sound(is_index(number, plan.buffers), "a step names a missing buffer");
      const Buffer& buffer = plan.buffers[number];
      expect_sound(buffer.space != Space::input || is_index(buffer.index, program.inputs),
                   "a buffer names a missing input");
      expect_sound(buffer.space != Space::output || is_index(buffer.index, program.outputs),
                   "a buffer names a missing output");
      expect_sound(buffer.space != Space::arena || lies_within(buffer, program.arena_bytes),
                   "a buffer leaves the arena");
    }
  }
}

void validate_ports(const std::vector<Port>& ports, const std::vector<Port>& of_first_program) {
  const auto alike = [](const Port& a, const Port& b) {
    return a.name == b.name && a.dtype == b.dtype && a.shape.size() == b.shape.size() &&
           a.channels_last == b.channels_last;
  };
  expect_sound(std::ranges::equal(ports, of_first_program, alike),
               "its profiles have different inputs or outputs");
  for (const Port& port : ports) {
    expect_sound(!port.channels_last || port.shape.size() >= 2, "a tensor has no channels");
    for (const Dim& dim : port.shape) expect_sound(dim.max() >= 0, "a dimension is negative");
  }
}

using Names = std::set<std::string>;

void expect_known(const Dim& dim, const Names& known) {
  dim.for_each_leaf([&](const Atom& leaf) {
    expect_sound(known.contains(leaf.name),
                 "a size depends on a name that no input has and no step sets");
  });
}

void expect_known(const std::vector<Requirement>& requirements, const Names& known) {
  for (const Requirement& requirement : requirements) {
    expect_known(requirement.left, known);
    expect_known(requirement.right, known);
  }
}

// Returns the symbols that a run learns from its inputs.
Names validate_inputs(const Program& program) {
  Names known;
  for (const Port& input : program.inputs) {
    for (const Dim& dim : input.shape) {
      if (dim.is_constant()) continue;
      const Atom* symbol = as_symbol(dim);
      expect_sound(symbol != nullptr && program.symbols.contains(symbol->name),
                   "a dimension of an input is neither a number nor a declared name");
      const Range& range = symbol->range;
      expect_sound(range.min >= 0 && range.contains(range.opt) && range.max <= kLargestExtent,
                   "a dimension has an impossible range");
      known.insert(symbol->name);
    }
    expect_sound(input.values.empty() || (is_integer(input.dtype) &&
                                          (input.values.size() == 1 ||
                                           product(input.shape) == std::ssize(input.values))),
                 "an input's ranges of values do not match its elements");
  }
  return known;
}

bool is_complete(const Control& control, const Step& step, const Program& program,
                 const Plan& plan) {
  switch (control.kind) {
    case Control::Kind::read:
      return step.buffers.size() == 1 &&
             std::cmp_less_equal(control.symbols.size() * sizeof(int64_t),
                                 plan.buffers[step.buffers.front()].bytes);
    case Control::Kind::assign: return control.symbols.size() == control.values.size();
    case Control::Kind::require: return true;
    case Control::Kind::call:
      return step.buffers.size() ==
             control.plugin.inputs.size() + control.plugin.outputs.size() + 1;
    case Control::Kind::jump:
      return control.values.size() == 1 && control.target >= 0 &&
             control.target <= std::ssize(program.steps);
  }
  return false;
}

void validate_symbols(const Program& program, const Plan& plan) {
  Names known = validate_inputs(program);
  expect_known(program.requirements, known);
  for (const Step& step : program.steps) {
    if (!step.control) continue;
    expect_sound(is_complete(*step.control, step, program, plan), "a control step is malformed");
    for (const std::string& name : step.control->symbols) {
      expect_sound(program.symbols.contains(name), "a step sets a name that is not declared");
      known.insert(name);
    }
  }
  for (const Step& step : program.steps) {
    for (const std::string& name : step.symbols) expect_known(Dim::symbol(name), known);
    if (!step.control) continue;
    for (const Dim& value : step.control->values) expect_known(value, known);
    expect_known(step.control->requirements, known);
    for (const auto* operands : {&step.control->plugin.inputs, &step.control->plugin.outputs}) {
      for (const PluginUse::Operand& operand : *operands) {
        for (const Dim& dim : operand.shape) expect_known(dim, known);
      }
    }
  }
  for (const Port& output : program.outputs) {
    for (const Dim& dim : output.shape) expect_known(dim, known);
  }
}

}  // namespace

void expect_sound(bool sound, const char* fault) {
  if (!sound) throw InputError({.cause = fault});
}

const Atom* as_symbol(const Dim& dim) {
  if (dim.is_constant() || dim.constant_term() != 0 || dim.terms().size() != 1) return nullptr;
  const Dim::Term& term = dim.terms().front();
  if (term.coefficient != 1 || term.factors.size() != 1) return nullptr;
  const Atom* atom = term.factors.front().get();
  return atom->kind == Atom::Kind::symbol ? atom : nullptr;
}

void validate(const Plan& plan) {
  expect_sound(!plan.programs.empty(), "it has no program");
  expect_sound(is_byte_count(plan.packed_bytes), "the packed weights have an impossible size");
  for (const Buffer& buffer : plan.buffers) validate_buffer(buffer, plan);
  // Load steps run with no inputs, outputs or arena.
  validate_steps(plan.load_steps, Program{}, plan);
  for (const Step& step : plan.load_steps) {
    expect_sound(!step.control && step.symbols.empty(), "a load step depends on a run");
  }
  for (const Program& program : plan.programs) {
    expect_sound(is_byte_count(program.arena_bytes), "the arena has an impossible size");
    validate_ports(program.inputs, plan.programs.front().inputs);
    validate_ports(program.outputs, plan.programs.front().outputs);
    validate_steps(program.steps, program, plan);
    validate_symbols(program, plan);
  }
}

}  // namespace swage::plan
