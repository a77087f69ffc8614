#include "onnx/operators.h"

#include <map>

namespace swage::onnx {
namespace {

std::map<std::string_view, const Operator*> index_by_name() {
  std::map<std::string_view, const Operator*> index;
  for (const std::span<const Operator> family :
       {activation_operators(), gather_operators(),           constant_operators(),
        index_operators(),      linear_operators(),           norm_operators(),
        order_operators(),      scatter_operators(),          selection_operators(),
        pointwise_operators(),  reduce_operators(),           shape_operators(),
        window_operators(),     attention_operators(),        einsum_operators(),
        grid_operators(),       linear_attention_operators(), pool_operators(),
        quantize_operators(),   region_operators(),           resize_operators(),
        spectrum_operators(),   transposed_operators(),       control_operators(),
        recurrent_operators()}) {
    for (const Operator& entry : family) index.emplace(entry.name, &entry);
  }
  return index;
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  static const auto kIndex = index_by_name();
  const auto found = kIndex.find(name);
  return found == kIndex.end() ? nullptr : found->second;
}

}  // namespace swage::onnx
