#pragma once

// What the primitives that run graphs have in common.

#include "ir/graph.h"

namespace swage::op {

// Throws unless `body` takes the node's inputs from `first` on.
void expect_body(const Graph* body, const Inference& in, int first);

// Throws unless `actual` is `pattern`, but for the axes at which that has one of `free`.
void expect_fit(const TensorType& pattern, const TensorType& actual,
                const std::vector<Symbol>& free, std::string_view what);

// Where `pattern` has one of `free`, that takes the extent of `tensor`.
void bind_extents(const Shape& pattern, const Tensor& tensor, const std::vector<Symbol>& free,
                  Sizes& sizes);

// Whether `dim` uses a size that gets its value within `body`.
bool uses_inner_size(const Dim& dim, const Graph& body);

bool uses_any(const Dim& dim, const std::vector<Symbol>& symbols);

}  // namespace swage::op
