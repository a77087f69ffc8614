#pragma once

#include <memory>
#include <numeric>
#include <vector>

#include "build/backend.h"
#include "runtime/device.h"

namespace swage::testing {

// Runs one layer on the CPU device, with a tensor for each of its buffers.
class Runner {
 public:
  Runner(const Layer& layer, std::vector<Tensor> buffers, int threads = 0)
      : buffers_(std::move(buffers)), device_(runtime::open_device("cpu")) {
    plan::Step step;
    step.payload = make_cpu_backend()->candidates(layer).front().realize().payload;
    step.buffers.resize(buffers_.size());
    std::iota(step.buffers.begin(), step.buffers.end(), 0);
    for (Tensor& buffer : buffers_) addresses_.push_back(buffer.data());
    sequence_ =
        device_->sequence({device_->load_kernel(step, nullptr, addresses_)}, {.threads = threads});
  }

  void run(const Sizes& sizes = {}) { sequence_->run({sizes, addresses_}, nullptr); }

 private:
  std::vector<Tensor> buffers_;
  std::vector<void*> addresses_;
  std::shared_ptr<runtime::Device> device_;
  std::unique_ptr<runtime::Sequence> sequence_;
};

inline std::vector<BufferUse> uses_of(const std::vector<Tensor>& buffers) {
  std::vector<BufferUse> uses;
  uses.reserve(buffers.size());
  for (const Tensor& buffer : buffers) uses.push_back({buffer.dtype(), buffer.size()});
  return uses;
}

inline void run_layer(Layer layer, const std::vector<Tensor>& buffers, int threads = 0) {
  layer.buffers = uses_of(buffers);
  Runner(layer, buffers, threads).run();
}

inline View row_major_view(int buffer, const Shape& shape) {
  View view = {buffer, 0, shape, {}};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view.strides.push_back(product(std::span(shape).subspan(axis + 1)));
  }
  return view;
}

// Calls `visit` with the coordinates of each point, in row-major order.
inline void for_each_point(const Ints& shape, const std::function<void(const Ints&)>& visit) {
  Ints at(shape.size());
  for (int64_t left = product(to_shape(shape)).constant(); left > 0; --left) {
    visit(at);
    for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      if (++at[axis] < shape[axis]) break;
      at[axis] = 0;
    }
  }
}

}  // namespace swage::testing
