#pragma once

// This folder is compiled once for each version, as plugins see other structs in each.

#include "tensorrt/plugin_shapes.h"

namespace swage::tensorrt {
inline namespace SWAGE_TENSORRT_ABI {

// `skipped` leading axes are left out. `extent` gives a number for a Size.
template <class Extent>
Dims dims_of(const PluginType& type, int skipped, Extent extent) {
  std::vector<int64_t> extents;
  for (size_t axis = skipped; axis < type.shape.size(); ++axis)
    extents.push_back(std::invoke(extent, type.shape[axis]));
  return to_dims(extents);
}

// The inputs, then the outputs.
inline std::vector<DynamicPluginTensorDesc> describe_ranges(const std::vector<PluginType>& inputs,
                                                            const std::vector<PluginType>& outputs,
                                                            int skipped = 0) {
  std::vector<DynamicPluginTensorDesc> all;
  for (const auto* types : {&inputs, &outputs}) {
    for (const PluginType& type : *types) {
      const Dims known = dims_of(
          type, skipped, [](const Size& size) { return size.is_constant() ? size.min() : -1; });
      all.push_back({{known, nearest_type(type.dtype, 10), TensorFormat::kLINEAR, 1},
                     dims_of(type, skipped, &Size::min),
                     dims_of(type, skipped, &Size::max),
                     dims_of(type, skipped, &Size::opt)});
    }
  }
  return all;
}

// What the `enqueue` of each family takes.
struct RunArguments {
  // Returns whether the shapes differ from those of the call before.
  bool update(const PluginCall& call) {
    expect_device_for_plugin(call);
    bool changed = descs.empty();
    descs.resize(call.inputs.size() + call.outputs.size());
    addresses.resize(descs.size());
    for (size_t i = 0; i < descs.size(); ++i) {
      const PluginTensor& tensor =
          i < call.inputs.size() ? call.inputs[i] : call.outputs[i - call.inputs.size()];
      changed = changed || to_extents(descs[i].dims) != tensor.shape;
      descs[i] = {to_dims(tensor.shape), nearest_type(tensor.dtype, 10), TensorFormat::kLINEAR, 1};
      addresses[i] = tensor.data;
    }
    return changed;
  }

  std::vector<PluginTensorDesc> descs;
  std::vector<void*> addresses;
};

}  // namespace SWAGE_TENSORRT_ABI
}  // namespace swage::tensorrt
