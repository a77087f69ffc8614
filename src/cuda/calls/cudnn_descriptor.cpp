#include "cuda/calls/cudnn_descriptor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace swage::cuda {
namespace {

// cuDNN opens its parts and cuBLASLt by name alone, and ends the process if it cannot.
void* load_cudnn() {
  load_library(Library::cudnn, "libcudnn_graph.so.9");
  cublas_version();
  return load_library(Library::cudnn, "libcudnn.so.9");
}

std::vector<void*> objects_of(const std::vector<Descriptor>& descriptors) {
  std::vector<void*> objects(descriptors.size());
  std::ranges::transform(descriptors, objects.begin(), &Descriptor::get);
  return objects;
}

}  // namespace

Cudnn::Cudnn() : loaded(load_cudnn()) {
  if (const size_t major = cudnnGetCudartVersion() / 1000; major != 13)
    throw_library_error(fmt::format("the cuDNN that was found is for CUDA {}, not 13", major));
}

const Cudnn& cudnn() {
  static const Cudnn kLoaded;
  return kLoaded;
}

void check_cudnn(int status, std::string_view action) {
  if (status == 0) return;
  std::array<char, 512> reason = {};
  cudnn().cudnnGetLastErrorString(reason.data(), reason.size() - 1);
  throw_library_error(fmt::format("cuDNN failed at {}: {} ({}) {}", action,
                                  cudnn().cudnnGetErrorString(status), status, reason.data()));
}

Descriptor::Descriptor(int kind) {
  void* object = nullptr;
  check_cudnn(cudnn().cudnnBackendCreateDescriptor(kind, &object), "making a descriptor");
  object_ = {object, cudnn().cudnnBackendDestroyDescriptor};
}

Descriptor& Descriptor::link(int attribute, const std::vector<Descriptor>& others) {
  linked_.insert(linked_.end(), others.begin(), others.end());
  return set_all(attribute, abi::CUDNN_TYPE_BACKEND_DESCRIPTOR, objects_of(others));
}

Descriptor& Descriptor::finalize(std::string_view what) {
  if (const int status = cudnn().cudnnBackendFinalize(get()))
    check_cudnn(status, fmt::format("finalizing {}", what));
  return *this;
}

// cuDNN fills in descriptors that the caller has made.
std::vector<Descriptor> Descriptor::read_descriptors(int attribute, int kind, size_t most) const {
  std::vector<Descriptor> found;
  while (found.size() < most) found.emplace_back(kind);
  const size_t count =
      read_elements(attribute, abi::CUDNN_TYPE_BACKEND_DESCRIPTOR, most, objects_of(found).data());
  while (found.size() > count) found.pop_back();
  return found;
}

Descriptor& Descriptor::set_elements(int attribute, int type, size_t count, const void* elements) {
  if (const int status = cudnn().cudnnBackendSetAttribute(get(), attribute, type,
                                                          static_cast<int64_t>(count), elements)) {
    check_cudnn(status, fmt::format("setting attribute {}", attribute));
  }
  return *this;
}

size_t Descriptor::read_elements(int attribute, int type, size_t most, void* elements) const {
  int64_t count = 0;
  if (const int status = cudnn().cudnnBackendGetAttribute(
          get(), attribute, type, static_cast<int64_t>(most), &count, elements)) {
    check_cudnn(status, fmt::format("reading attribute {}", attribute));
  }
  return std::min(static_cast<size_t>(count), most);
}

}  // namespace swage::cuda
