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
};

// Takes the tightest program that fits. Throws ShapeError if there is none, or if the model
// itself cannot take these shapes.
RunShapes resolve_shapes(const plan::Plan& plan, std::span<const Extents* const> inputs);

// For the inputs, then the outputs: the most that any run needs.
std::vector<size_t> largest_bytes(const plan::Plan& plan);

// "node 'x' (graph input, f32[8, 640])", for Problem::where.
std::string describe_input(const std::string& name, DType dtype, const Extents& shape);

}  // namespace swage::runtime
