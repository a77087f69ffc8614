#pragma once

#include <vector>

#include "ir/graph.h"

namespace swage::lower {

using Coordinates = std::vector<Dim>;

// A node that only renames elements: reshape, transpose, roll, slice, broadcast, or a cast to a
// wider float that is computed alike.
bool is_view(const Node& node);

// A view in which each element of the input appears exactly once.
bool is_bijective_view(const Node& node);

// Where an element of a tensor of shape `from` lies once that is reshaped.
Coordinates reshape_coordinates(const Coordinates& at, const Shape& from, const Shape& to);

// Where an element of a view's result lies in its input.
Coordinates input_coordinates(const Node& view, const Coordinates& at);

// The inverse, for a bijective view.
Coordinates result_coordinates(const Node& view, const Coordinates& at);

// Where an element of a result lies in an operand that broadcasts to it.
Coordinates broadcast_coordinates(const Coordinates& at, const Shape& operand);

// Whether broadcasting `operand` to `result` reads some element more than once.
bool repeats_elements(const Shape& operand, const Shape& result);

}  // namespace swage::lower
