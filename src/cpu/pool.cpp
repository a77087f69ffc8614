#include "cpu/pool.h"

#include <algorithm>
#include <limits>

#include "cpu/lanes.h"

namespace swage::cpu {
namespace {

struct PooledAxis {
  int64_t inputs = 0, outputs = 0, taps = 0;
  int64_t stride = 1, dilation = 1, before = 0;
  int64_t input_stride = 0;
};

struct Pooling {
  Reduction kind = Reduction::max;
  int64_t channels = 0;
  int64_t image_stride = 0;
  std::vector<PooledAxis> axes = {};  // the innermost comes first

  // `pixel` numbers the output's positions along `rest`, and then its images.
  void combine_taps(float* totals, const float* input, int64_t pixel,
                    std::span<const PooledAxis> rest) const {
    if (rest.empty()) {
      apply(combiner(kind), DType::f32, {totals, {totals, input + pixel * image_stride}, channels});
      return;
    }
    const PooledAxis& axis = rest.front();
    const int64_t start = pixel % axis.outputs * axis.stride - axis.before;
    const int64_t outer = pixel / axis.outputs;
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      const int64_t at = start + tap * axis.dilation;
      if (at < 0 || at >= axis.inputs) continue;
      combine_taps(totals, input + at * axis.input_stride, outer, rest.subspan(1));
    }
  }

  void run(float* output, const float* input, int64_t pixels) const {
    const float identity = kind == Reduction::max ? -std::numeric_limits<float>::infinity() : 0;
#pragma omp parallel for schedule(static)
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      float* totals = output + pixel * channels;
      std::fill_n(totals, channels, identity);
      combine_taps(totals, input, pixel, axes);
    }
  }
};

}  // namespace

void add_pool_stage(Routine& routine, const op::Pool& pool, const View& input, const View& output) {
  Pooling pooling = {pool.kind, input.shape[1].constant(), input.strides[0].constant()};
  for (int axis = pool.window.rank() - 1; axis >= 0; --axis) {
    pooling.axes.push_back({.inputs = input.shape[axis + 2].constant(),
                            .outputs = output.shape[axis + 2].constant(),
                            .taps = pool.taps[axis],
                            .stride = pool.window.strides[axis],
                            .dilation = pool.window.dilations[axis],
                            .before = pool.window.before[axis].constant(),
                            .input_stride = input.strides[axis + 2].constant()});
  }
  const int64_t pixels = product(output.shape).constant() / pooling.channels;
  routine.stages.emplace_back([=](Addresses addresses) {
    pooling.run(data_of(output, addresses), data_of(input, addresses), pixels);
  });
}

}  // namespace swage::cpu
