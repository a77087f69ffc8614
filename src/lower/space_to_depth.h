#pragma once

#include "ir/graph.h"

namespace swage::lower {

// Makes FP16 convolutions fit the tensor cores when they have very few input channels, as image
// stems do, or a stride too long for the copy engine, as patch embeddings do. Each block of
// stride-by-stride pixels becomes the channels of one pixel, and the stride becomes 1. The
// rearrangement fuses into whatever produces the input, and that of the weights runs at load.
void widen_narrow_convolutions(Graph& graph);

}  // namespace swage::lower
