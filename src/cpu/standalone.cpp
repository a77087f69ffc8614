#include "cpu/standalone.h"

#include <cstring>

namespace swage::cpu {
namespace {

Tensor borrow(const Layer& layer, const View& view, Addresses addresses) {
  const DType dtype = layer.buffers[view.buffer].dtype;
  const auto* start = static_cast<const std::byte*>(addresses[view.buffer]);
  return Tensor::borrow(dtype, evaluate(view.shape),
                        start + view.offset.constant() * size_of(dtype));
}

void run(const Layer& layer, Addresses addresses) {
  std::vector<Tensor> inputs;
  inputs.reserve(layer.operands.size());
  for (const View& view : layer.operands) inputs.push_back(borrow(layer, view, addresses));

  void* destination = addresses[layer.store_buffer];
  Tensor result = borrow(layer, {.buffer = layer.store_buffer, .shape = layer.shape}, addresses);
  std::memset(destination, 0, result.byte_size());
  Sizes no_sizes;
  layer.anchor.evaluate({inputs, {&result, 1}, no_sizes});
  if (result.data() != destination) std::memcpy(destination, result.data(), result.byte_size());
}

}  // namespace

Routine bind_standalone(const Layer& layer) {
  return {layer.buffers, {[layer](Addresses addresses) { run(layer, addresses); }}};
}

}  // namespace swage::cpu
