// The ONNX operator "Snake", an activation of speech vocoders: x + sin(alpha x)^2 / alpha.

#include <swage/plugin.h>

#include <cmath>
#include <cstring>
#include <stdexcept>

#ifndef __CUDACC__
#define __host__
#define __device__
#endif

namespace {

__host__ __device__ float snake(float x, float alpha) {
  const float wave = sinf(alpha * x);
  return x + wave * wave / alpha;
}

#ifdef __CUDACC__
__global__ void snake_kernel(const float* x, float* y, int64_t count, float alpha) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = snake(x[i], alpha);
}

void launch(const float* x, float* y, int64_t count, float alpha, swage::Stream stream) {
  snake_kernel<<<count / 256 + 1, 256, 0, static_cast<cudaStream_t>(stream)>>>(x, y, count, alpha);
  if (const cudaError_t error = cudaGetLastError())
    throw std::runtime_error(cudaGetErrorString(error));
}
#else
void launch(const float*, float*, int64_t, float, swage::Stream) {
  throw std::runtime_error("Snake was compiled without nvcc, and runs only on the CPU");
}
#endif

class Snake final : public swage::Plugin {
 public:
  explicit Snake(float alpha) : alpha_(alpha) {}

  // The input is cast to FP32, and the output has its shape.
  swage::PluginSignature infer(const std::vector<swage::PluginType>& inputs) override {
    return {{{swage::DType::f32, inputs.at(0).shape}}, {swage::DType::f32}};
  }

  std::string state() const override {
    return {reinterpret_cast<const char*>(&alpha_), sizeof(alpha_)};
  }

  void enqueue(const swage::PluginCall& call) override {
    const auto* x = static_cast<const float*>(call.inputs[0].data);
    auto* y = static_cast<float*>(call.outputs[0].data);
    int64_t count = 1;
    for (const int64_t extent : call.inputs[0].shape) count *= extent;
    if (call.on_gpu) return launch(x, y, count, alpha_, call.stream);
    for (int64_t i = 0; i < count; ++i) y[i] = snake(x[i], alpha_);
  }

 private:
  float alpha_;
};

std::unique_ptr<swage::Plugin> create(const swage::Attributes& attributes) {
  return std::make_unique<Snake>(attributes.contains("alpha") ? attributes.at("alpha").real() : 1);
}

std::unique_ptr<swage::Plugin> restore(std::string_view state) {
  float alpha = 0;
  if (state.size() != sizeof(alpha)) return nullptr;
  std::memcpy(&alpha, state.data(), sizeof(alpha));
  return std::make_unique<Snake>(alpha);
}

[[maybe_unused]] const bool kIsRegistered = swage::register_plugin("Snake", {create, restore});

}  // namespace
