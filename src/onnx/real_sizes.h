#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace swage::onnx {

// Exporters compute some sizes in floats, as in floor(float(height) * 0.5). Gives the elements of
// such a tensor, cast to integers, if expressions of dimensions provably match them in every run.
std::optional<std::vector<Dim>> truncated_sizes(Value reals);

}  // namespace swage::onnx
