#include <fmt/core.h>

#include <algorithm>

#include "tensorrt/definition.h"

using namespace swage;
using namespace swage::tensorrt;

namespace nvinfer1 {
namespace {

Extent* input_extent(TensorState& tensor, int32_t axis) {
  const bool exists =
      tensor.producer == nullptr && axis >= 0 && axis < std::ssize(tensor.declared->shape);
  return exists ? &tensor.declared->shape[axis] : nullptr;
}

}  // namespace

void ITensor::setName(const char* name) {
  state_.name = text_or_empty(name);
  if (isNetworkInput()) state_.network.forget_shapes();
}

const char* ITensor::getName() const { return state_.name.c_str(); }

void ITensor::setWideDimensions(const Dims64& dimensions) {
  if (!isNetworkInput() || dimensions.nbDims < 0 || dimensions.nbDims > Dims64::MAX_DIMS) {
    state_.network.spoil("setDimensions",
                         fmt::format("'{}' is no input, or was given no valid Dims", state_.name),
                         "set only the shapes of inputs, with 0 to 8 axes");
    return;
  }
  std::vector<Extent>& shape = state_.declared->shape;
  shape.resize(dimensions.nbDims, -1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].size != dimensions.d[axis]) shape[axis] = dimensions.d[axis];
  }
  state_.declared->has_shape = true;
  state_.network.forget_shapes();
}

Dims64 ITensor::dimensions() const {
  return guarded(state_.network.caller, "getDimensions", kNoDims, [&] {
    const Declaration inferred = state_.network.infer(state_);
    Ints extents;
    for (const Extent& extent : inferred.shape) extents.push_back(extent.size);
    return inferred.has_shape ? to_dims(extents) : kNoDims;
  });
}

void ITensor::setDimensionName(int32_t axis, const char* name) {
  if (Extent* extent = input_extent(state_, axis); extent && extent->size < 0)
    extent->name = text_or_empty(name);
  state_.network.forget_shapes();
}

const char* ITensor::getDimensionName(int32_t axis) const {
  const Extent* extent = input_extent(state_, axis);
  return extent != nullptr && !extent->name.empty() ? extent->name.c_str() : nullptr;
}

void ITensor::setType(DataType type) {
  state_.type = type;
  state_.network.forget_shapes();
}

DataType ITensor::getType() const {
  if (state_.type) return *state_.type;
  Definition& network = state_.network;
  return guarded(network.caller, "getType", DataType::kFLOAT,
                 [&] { return nearest_type(network.infer(state_).dtype, network.caller.major); });
}

void ITensor::setAllowedFormats(TensorFormats formats) { state_.formats = formats; }
TensorFormats ITensor::getAllowedFormats() const { return state_.formats; }

void ITensor::setLocation(TensorLocation location) {
  if (location == TensorLocation::kDEVICE || isShapeTensor()) return;
  state_.network.spoil("setLocation", fmt::format("'{}' cannot lie on the host", state_.name),
                       "copy it to the device");
}

bool ITensor::isNetworkInput() const { return state_.producer == nullptr; }
bool ITensor::isNetworkOutput() const {
  return std::ranges::count(state_.network.outputs, &state_) > 0;
}

bool ITensor::isShapeTensor() const {
  return guarded(state_.network.caller, "isShapeTensor", false,
                 [&] { return state_.network.decides_sizes(state_); });
}

void ITensor::setBroadcastAcrossBatch(bool broadcast) {
  if (broadcast == getBroadcastAcrossBatch()) return;
  state_.network.spoil("setBroadcastAcrossBatch", "only constants are broadcast across the batch",
                       "use an explicit batch, and give this input a first axis of 1");
}

bool ITensor::getBroadcastAcrossBatch() const {
  return state_.network.is_implicit && state_.producer &&
         state_.producer->type == LayerType::kCONSTANT;
}

bool ITensor::setDynamicRange(float min, float max) {
  if (min <= max) state_.dynamic_range = {min, max};
  return min <= max;
}

bool ITensor::dynamicRangeIsSet() const { return state_.dynamic_range.has_value(); }
void ITensor::resetDynamicRange() { state_.dynamic_range.reset(); }
float ITensor::getDynamicRangeMin() const {
  return dynamicRangeIsSet() ? state_.dynamic_range->first : 0;
}
float ITensor::getDynamicRangeMax() const {
  return dynamicRangeIsSet() ? state_.dynamic_range->second : 0;
}

}  // namespace nvinfer1
