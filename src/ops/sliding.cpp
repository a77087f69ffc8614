#include "ops/sliding.h"

#include "ops/checks.h"
#include "ops/walk.h"

namespace swage::op {

Shape infer_sliding(Inference& in, const Window& window, const Dim& channels, const Shape& taps) {
  const int rank = in[0].rank() - 2;
  expect_length("taps", taps.size(), rank);
  expect_length("strides", window.strides.size(), rank);
  expect_length("dilations", window.dilations.size(), rank);
  expect_length("before", window.before.size(), rank);
  expect_length("after", window.after.size(), rank);
  expect_positive("strides", window.strides);
  expect_positive("dilations", window.dilations);

  Shape shape = {in[0].shape[0], channels};
  for (int axis = 0; axis < rank; ++axis) {
    const Dim& extent = in[0].shape[axis + 2];
    in.require_at_least(taps[axis], 1, "the extent of the filter and one");
    in.require_at_least(window.before[axis], 0, "the padding and zero");
    in.require_at_least(extent + window.before[axis] + window.after[axis],
                        (taps[axis] - 1) * window.dilations[axis] + 1,
                        "the extents of the padded input and the filter");
    shape.push_back(window.output_extent(axis, extent, taps[axis]));
  }
  return shape;
}

void slide(const Window& window, const Ints& taps, const Evaluation& run,
           const std::function<void(int64_t, const Ints&)>& visit) {
  if (run.outputs[0].size() == 0) return;
  const auto input = std::span(run.inputs[0].shape()).subspan(2);
  const auto output = std::span(run.outputs[0].shape()).subspan(2);
  const Ints before = evaluate(window.before, run.sizes);
  Ints at(taps.size());
  Ints tap(taps.size());

  const auto meet = [&] {
    int64_t position = 0;
    for (size_t axis = 0; axis < taps.size(); ++axis) {
      const int64_t i =
          at[axis] * window.strides[axis] - before[axis] + tap[axis] * window.dilations[axis];
      if (i < 0 || i >= input[axis]) return kInPadding;
      position = position * input[axis] + i;
    }
    return position;
  };

  Ints met;
  int64_t position = 0;
  do {
    met.clear();
    do {
      met.push_back(meet());
    } while (next_coordinate(tap, taps));
    visit(position++, met);
  } while (next_coordinate(at, output));
}

int64_t plane_size(const Tensor& tensor) { return count_of(std::span(tensor.shape()).subspan(2)); }

}  // namespace swage::op
