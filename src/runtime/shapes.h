#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace swage::runtime {

using Extents = std::vector<int64_t>;

// All that follows from the shapes of one run's inputs.
struct RunShapes {
  size_t program = 0;
  Sizes sizes;

  // Both list the inputs, then the outputs.
  std::vector<Extents> shapes;
  std::vector<size_t> bytes;

  // Whether an output's shape depends on sizes that steps set. It is then given at its largest.
  bool open = false;
};

// Takes the tightest program that fits. Throws ShapeError if there is none, or if the model
// itself cannot take these shapes. If given, `values` has an entry for each input, which must
// also fit the ranges of its values.
RunShapes resolve_shapes(const plan::Plan& plan, std::span<const Extents* const> inputs,
                         std::span<const Tensor* const> values = {});

// As Engine::output_shapes.
std::vector<Extents> known_output_shapes(const plan::Plan& plan,
                                         std::span<const Extents* const> inputs);

// The actual shapes of a run that ended with `sizes`.
RunShapes settle_shapes(const plan::Plan& plan, size_t program, const Sizes& sizes);

// Throws ShapeError.
void check_requirements(std::span<const Requirement> requirements, const Sizes& sizes);

// Whether the values of inputs decide sizes.
bool has_value_ranges(const plan::Plan& plan);

// For the inputs, then the outputs: the most that any run needs.
std::vector<size_t> largest_bytes(const plan::Plan& plan);

// "node 'x' (graph input, f32[8, 640])", for Problem::where.
std::string describe_input(const std::string& name, DType dtype, const Extents& shape);

}  // namespace swage::runtime
