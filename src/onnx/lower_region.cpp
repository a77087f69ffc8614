// Pooling over regions of interest. Both operators work on
// [regions, channels, rows of bins, samples in a bin's height, columns of bins, samples in its
// width].

#include <array>

#include "base/element.h"
#include "onnx/formula.h"
#include "onnx/interpolation.h"
#include "onnx/operators.h"
#include "onnx/window_attributes.h"

namespace swage::onnx {
namespace {

constexpr int kRank = 6;
constexpr int kRows = 2;
constexpr int kColumns = 4;

// On a small feature map, a region far larger than the map is cheap to allow.
constexpr int64_t kAlwaysAllowedSamples = 8;

Wire per_region(Wire vector) {
  return vector.builder->reshape(vector, {vector.shape()[0], 1, 1, 1, 1, 1});
}

// A column of the regions, on the scale of the feature map.
Wire scaled_edge(const Call& call, int column) {
  Builder& b = call.builder();
  const Wire edge = b.widen(per_region(b.slice(call.input(1), 1, column, 1)));
  return edge * call.real("spatial_scale", 1);
}

Wire images_of_regions(const Call& call, Wire batch_indices) {
  Builder& b = call.builder();
  const Wire x = input_of_rank(call, 0, 4);
  return b.checked_index(per_region(b.cast(batch_indices, DType::i64)), x.shape()[0]);
}

struct Samples {
  std::vector<Tap> taps;
  Wire count;  // in a bin
  Wire exists;
};

// Each bin has room for the samples of a region that is half as large again as the map.
Samples aligned_samples(const Call& call, int axis, int64_t bins) {
  Builder& b = call.builder();
  const Dim& extent = call.input(0).shape()[axis == kRows ? 2 : 3];
  const bool half_pixel = call.opset() >= 16 && choice(call, "coordinate_transformation_mode",
                                                       {"half_pixel", "output_half_pixel"}) == 0;
  const auto edge = [&](int column) {
    return scaled_edge(call, column + (axis == kRows ? 1 : 0)) - (half_pixel ? 0.5 : 0);
  };
  Wire length = edge(2) - edge(0);
  if (!half_pixel) length = b.binary(Fn::max, length, b.scalar_like(length, 1));
  const Wire bin = b.cast(length / size_as(length, bins), DType::f64);

  const bool adapts = call.integer("sampling_ratio", 0) <= 0;
  const Dim room = adapts ? max(ceil_div(extent * 3, bins * 2), kAlwaysAllowedSamples)
                          : count_attribute(call, "sampling_ratio");
  Wire count = size_as(bin, room);
  if (adapts) {
    const Wire wanted = b.cast(b.relu(b.unary(Fn::ceil, bin)), DType::i64);
    count = b.cast(b.checked_index(wanted, room + 1), DType::f64);
  }
  const Wire sample = b.cast(positions_along(b, room, axis + 1, kRank), DType::f64);
  const Wire steps = b.cast(positions_along(b, bins, axis, kRank), DType::f64) +
                     (sample + 0.5) / one_for_zero(count);
  const Wire position = b.cast(edge(0), DType::f64) + steps * bin;
  const Wire exists = b.less(sample, count);
  const Wire is_near = b.equal(position, clamped(position, -1, extent));
  std::vector<Tap> taps =
      taps_around(clamped(position, 0, extent - 1), {}, compute_type(call.input(0).dtype()));
  for (Tap& tap : taps) tap.counts = b.binary(Fn::bit_and, is_near, exists);
  return {std::move(taps), count, exists};
}

Value roi_align(Call& call) {
  Builder& b = call.builder();
  const Wire x = input_of_rank(call, 0, 4);
  const Wire regions = input_of_rank(call, 1, 2);
  const Wire batch_indices = input_of_rank(call, 2, 1);
  b.require_equal(regions.shape()[1], 4, "the number of a region's coordinates and 4");
  b.require_equal(regions.shape()[0], batch_indices.shape()[0],
                  "the numbers of regions and of batch indices");
  const Samples rows = aligned_samples(call, kRows, count_attribute(call, "output_height", 1));
  const Samples columns = aligned_samples(call, kColumns, count_attribute(call, "output_width", 1));
  const Tap map = {images_of_regions(call, batch_indices), b.scalar(compute_type(x.dtype()), 1)};
  const bool averages = choice(call, "mode", {"avg", "max"}) == 0;
  // ONNX defines the maximum over the weighted corners of the samples.
  const Wire values = interpolate(b.unsqueeze(x, {kRows + 1, kColumns + 1}),
                                  {{0, {map}}, {kRows, rows.taps}, {kColumns, columns.taps}},
                                  averages ? Fn::add : Fn::max);
  const Ints samples = {kRows + 1, kColumns + 1};
  const Wire count = rows.count * columns.count;
  Wire y;
  if (averages) {
    y = b.reduce(Reduction::sum, values, samples, true) /
        b.cast(one_for_zero(count), values.dtype());
  } else {
    const Wire existing = where(rows.exists, where(columns.exists, values, -kInfinity), -kInfinity);
    y = where(b.cast(count, DType::boolean), b.reduce(Reduction::max, existing, samples, true), 0);
  }
  return b.cast(b.squeeze(y, samples), x.dtype());
}

struct Cells {
  Wire belongs;
  Wire any;
};

// Which pixels of the axis lie in each bin.
Cells pooled_cells(const Call& call, int axis, int64_t bins) {
  Builder& b = call.builder();
  const Dim& extent = call.input(0).shape()[axis == kRows ? 2 : 3];
  const auto edge = [&](int column) {
    const Wire exact = b.cast(scaled_edge(call, column + (axis == kRows ? 1 : 0)), DType::f64);
    return b.cast(exact + b.unary(Fn::sign, exact) * 0.5, DType::i64);
  };
  const Wire start = edge(1);
  const Wire length = b.relu(edge(3) - start) + 1;
  const Wire bin = positions_along(b, bins, axis, kRank);
  const Wire parts = size_as(bin, bins);
  const Wire first = clamped(start + bin * length / parts, 0, extent);
  const Wire end = clamped(start + ((bin + 1) * length + parts - 1) / parts, 0, extent);
  const Wire index = positions_along(b, extent, axis + 1, kRank);
  const Wire belongs = b.binary(Fn::bit_and, b.less_equal(first, index), b.less(index, end));
  return {belongs, b.less(first, end)};
}

Value max_roi_pool(Call& call) {
  Builder& b = call.builder();
  const Wire regions = input_of_rank(call, 1, 2);
  b.require_equal(regions.shape()[1], 5, "the number of a region's values and 5");
  const Ints& bins = checked_list(call, "pooled_shape", 2, 1);
  const Wire map = images_of_regions(call, b.slice(regions, 1, 0, 1));
  Wire y = b.gather(b.unsqueeze(call.input(0), {kRows, kColumns}), {0}, {map});
  for (const int axis : {kRows, kColumns}) {
    const Cells cells = pooled_cells(call, axis, bins[axis == kRows ? 0 : 1]);
    const Wire largest =
        b.reduce(Reduction::max, where(cells.belongs, y, -kInfinity), {axis + 1}, true);
    y = where(cells.any, largest, 0);
  }
  return b.squeeze(y, {kRows + 1, kColumns + 1});
}

constexpr auto kOperators = std::to_array<Operator>({
    {"MaxRoiPool", 1, max_roi_pool},
    {"RoiAlign", 10, roi_align,
     "With sampling_ratio 0, a region over 1.5 times as high or wide as the feature map fails the "
     "run."},
});

}  // namespace

std::span<const Operator> region_operators() { return kOperators; }

}  // namespace swage::onnx
