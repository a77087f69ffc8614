#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/builder.h"
#include "onnx/bounds.h"

namespace swage::onnx {

// Models compute shapes, axes and paddings with ordinary operators. This builder works out each
// small result as its node is added, as a constant or as expressions of the named dimensions, so
// that later nodes can take it as a parameter and no kernel computes it.
class FoldingBuilder final : public Builder {
 public:
  using Builder::Builder;

  Wire add(Op op, std::vector<Value> inputs) override;

  // Gives the range of each element of an input, or one for all, in case a size depends on it.
  void offer_values(Value input, std::vector<Range> ranges);

  // Likewise for a body's input, which stands for the value `source` of the graph around it.
  void inherit_values(Value input, const FoldingBuilder& outer, Value source);

  // As known_sizes, but what only a run can tell becomes new dimensions, for which the host waits.
  // Nothing, if such an element has no upper bound.
  std::optional<std::vector<Dim>> read_sizes(Value value);

  // As bounds_of, but with the ranges offered for inputs, which each run then checks.
  Bounds bounds_in_profile(Value value);

 private:
  struct Offer {
    Graph* graph;
    Value input;
    std::vector<Range> ranges;
  };

  const std::vector<Range>& rely_on_values(Value input);
  std::optional<Range> range_of(Value value);
  bool is_listed(Value value) const;
  bool is_readable(Value value, int depth);
  bool has_readable_operands(Value value, int depth);
  Value as_sizes(Value value, int depth);
  Value read_elements(Value value, const std::vector<Range>& ranges);

  std::unordered_map<Value, Offer> offered_;
  std::unordered_map<Value, Value> read_;
};

// 1 where `gap` is positive, and 0 elsewhere.
inline Dim is_positive(const Dim& gap) { return min(max(gap, 0), 1); }

// Null unless `value` is a constant.
const Tensor* known_constant(Value value);

// The elements of a small tensor of integers or bools, if they are constants or depend on
// dimensions alone.
std::optional<std::vector<Dim>> known_sizes(Value value);

}  // namespace swage::onnx
