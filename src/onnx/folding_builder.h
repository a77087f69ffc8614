#pragma once

#include <optional>
#include <vector>

#include "ir/builder.h"

namespace swage::onnx {

// Models compute shapes, axes and paddings with ordinary operators. This builder works out each
// small result as its node is added, as a constant or as expressions of the named dimensions, so
// that later nodes can take it as a parameter and no kernel computes it.
class FoldingBuilder final : public Builder {
 public:
  using Builder::Builder;

  Wire add(Op op, std::vector<Value> inputs) override;
};

// 1 where `gap` is positive, and 0 elsewhere.
inline Dim is_positive(const Dim& gap) { return min(max(gap, 0), 1); }

// Null unless `value` is a constant.
const Tensor* known_constant(Value value);

// The elements of a small tensor of integers or bools, if they are constants or depend on
// dimensions alone.
std::optional<std::vector<Dim>> known_sizes(Value value);

}  // namespace swage::onnx
