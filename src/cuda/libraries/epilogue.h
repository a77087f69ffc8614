#pragma once

#include <optional>

#include "cuda/calls/call_record.h"
#include "layer/layer.h"

namespace swage::cuda {

// A layer's body as activation(scale * anchor + residual + bias). The views have the layer's shape.
struct Epilogue {
  double scale = 1;
  std::optional<View> residual = {};  // of the result's type
  std::optional<View> bias = {};      // constant, and varying along the column axis alone
  Activation activation = Activation::identity;
};

// None unless the body is exactly of that form, up to the order of its terms.
std::optional<Epilogue> match_epilogue(const Layer& layer, int column_axis);

}  // namespace swage::cuda
