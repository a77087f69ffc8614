#pragma once

#include "ir/graph.h"

namespace swage::lower {

// f(concat(a, b), constant) -> concat(f(a, part), f(b, part)), so that f joins the layers that make
// a and b. Leaves dead nodes behind.
void apply_before_concatenations(Graph& graph);

// concat(x[s:], x[:s]) -> roll(x, s), a view. Leaves dead nodes behind.
void recognise_rolls(Graph& graph);

}  // namespace swage::lower
