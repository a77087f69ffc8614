#pragma once

#include <optional>

#include "ir/graph.h"

namespace swage::lower {

// A copy of the graph in which norms between 16-bit products take no pass of their own:
//
//   (normalize(x) * scale + shift) W  ->  (x V) / deviation(x) + shift W
//
// V is scale * W less each column's mean, which takes x's own mean out of the product. The
// deviation comes from moments (see ops/moments.h). Nothing if there is no such norm.
std::optional<Graph> with_folded_norms(const Graph& graph);

}  // namespace swage::lower
