#include "cuda/driver/launch.h"

#include <fmt/core.h>

#include <array>

#include "base/check.h"
#include "base/nvtx.h"

namespace swage::cuda {

static_assert(alignof(CUtensorMap) % 64 == 0, "the driver needs tensor maps aligned to 64 bytes");

Launch::Launch(const CudaKernel& kernel)
    : kernel_(&kernel),
      layouts_(kernel.record.maps.size()),
      mapped_(kernel.record.maps.size()),
      maps_(kernel.record.maps.size()),
      pointers_(kernel.buffers.size()),
      sizes_(kernel.record.sizes.size()) {
  parameters_.reserve(maps_.size() + pointers_.size() + sizes_.size() + 1);
  for (CUtensorMap& map : maps_) parameters_.push_back(&map);
  for (void*& pointer : pointers_) parameters_.push_back(static_cast<void*>(&pointer));
  for (int64_t& size : sizes_) parameters_.push_back(&size);
  parameters_.push_back(hints_.get());
}

void Launch::give_hints(const CudaKernel* later, bool backwards) {
  hints_->backwards = backwards ? 1 : 0;
  if (later == nullptr || later->record.weight_bytes == 0) return;
  hints_->later_bytes = later->record.weight_bytes;
  later_weights_ = later->buffers[later->record.weights];
}

bool Launch::resize(const Sizes& sizes, bool follows) {
  const LaunchRecord& record = kernel_->record;
  const int64_t blocks = record.blocks.evaluate(sizes);
  if (blocks == 0) return false;
  if (blocks < 0 || blocks > kLargestExtent) {
    throw UnsupportedError({.where = kernel_->where,
                            .cause = fmt::format("a GPU cannot launch {} blocks", blocks),
                            .cure = "use smaller inputs"});
  }
  blocks_ = static_cast<unsigned>(blocks);
  early_ = follows && record.dependent;
  for (size_t i = 0; i < sizes_.size(); ++i) sizes_[i] = record.sizes[i].evaluate(sizes);
  for (size_t i = 0; i < layouts_.size(); ++i) {
    const TensorMapLayout layout(record.maps[i], sizes);
    if (layout != layouts_[i]) mapped_[i] = nullptr;
    layouts_[i] = layout;
  }
  return true;
}

bool Launch::bind(std::span<void* const> addresses) {
  for (size_t i = 0; i < maps_.size(); ++i) {
    const int buffer = kernel_->record.maps[i].buffer;
    void* address = addresses[kernel_->buffers[buffer]];
    if (address == mapped_[i]) continue;
    mapped_[i] = nullptr;
    located([&] { return kernel_->where; }, [&] { layouts_[i].encode(address, maps_[i]); });
    mapped_[i] = address;
  }
  if (hints_->later_bytes != 0) hints_->later_weights = addresses[later_weights_];
  bool moved = false;
  for (size_t i = 0; i < pointers_.size(); ++i) {
    void* address = addresses[kernel_->buffers[i]];
    moved = moved || address != pointers_[i];
    pointers_[i] = address;
  }
  return moved;
}

void Launch::start(CUstream stream) {
  const NvtxRange range(kernel_->name);
  const LaunchRecord& record = kernel_->record;
  std::array<CUlaunchAttribute, 2> attributes = {};
  CUlaunchConfig config = {};
  config.gridDimX = blocks_;
  config.blockDimX = record.threads;
  config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
  config.sharedMemBytes = record.shared_bytes;
  config.hStream = stream;
  config.attrs = attributes.data();
  if (early_) {
    CUlaunchAttribute& attribute = attributes[config.numAttrs++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attribute.value.programmaticStreamSerializationAllowed = 1;
  }
  if (record.cluster > 1) {
    CUlaunchAttribute& attribute = attributes[config.numAttrs++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {static_cast<unsigned>(record.cluster), 1, 1};
  }
  check_launch(driver().LaunchKernelEx(&config, kernel_->function, parameters_.data(), nullptr));
}

CUgraphNode Launch::append_to(CUgraph graph, CUgraphNode previous) {
  const NvtxRange range(kernel_->name);
  const Driver& api = driver();
  const CUDA_KERNEL_NODE_PARAMS_v2 call = node_parameters();
  CUgraphNode node = nullptr;
  check_launch(api.GraphAddKernelNode(&node, graph, nullptr, 0, &call));
  if (const int cluster = kernel_->record.cluster; cluster > 1) {
    CUkernelNodeAttrValue value = {};
    value.clusterDim = {static_cast<unsigned>(cluster), 1, 1};
    check_launch(
        api.GraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value));
  }
  if (previous == nullptr) return node;
  CUgraphEdgeData edge = {};
  if (early_) {
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  }
  check_launch(api.GraphAddDependencies(graph, &previous, &node, &edge, 1));
  return node;
}

void Launch::patch(CUgraphExec graph, CUgraphNode node) {
  const CUDA_KERNEL_NODE_PARAMS_v2 call = node_parameters();
  check_launch(driver().GraphExecKernelNodeSetParams(graph, node, &call));
}

CUDA_KERNEL_NODE_PARAMS_v2 Launch::node_parameters() {
  CUDA_KERNEL_NODE_PARAMS_v2 call = {};
  call.func = kernel_->function;
  call.gridDimX = blocks_;
  call.blockDimX = kernel_->record.threads;
  call.gridDimY = call.gridDimZ = call.blockDimY = call.blockDimZ = 1;
  call.sharedMemBytes = kernel_->record.shared_bytes;
  call.kernelParams = parameters_.data();
  return call;
}

void Launch::check_launch(CUresult result) const {
  if (result == CUDA_SUCCESS) return;
  const LaunchRecord& record = kernel_->record;
  const std::string action =
      fmt::format("launching {} blocks of {} threads, in clusters of {}, with {} shared bytes",
                  blocks_, record.threads, record.cluster, record.shared_bytes);
  located([&] { return kernel_->where; }, [&] { throw_driver_error(result, action); });
}

}  // namespace swage::cuda
