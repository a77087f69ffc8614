#pragma once

// The sizes of a Resize node's result, and where in the input each of its elements lies.

#include <optional>
#include <vector>

#include "onnx/call.h"

namespace swage::onnx {

// Resize took the place of Upsample in opset 10, and gained its modes in this one.
inline constexpr int64_t kResizeModesOpset = 11;

enum class Transform : uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

// A fraction, so that a position which falls on an element, or midway between two, does so exactly.
struct Scale {
  Dim up = 1, down = 1;
};

struct ResizedAxis {
  int axis = 0;
  Dim input, output;
  Scale scale;
  Dim shrinkage = 1;  // at least 1, and at least the inverse of the scale

  // For tf_crop_and_resize: f64 scalars, as shares of the axis.
  std::optional<std::pair<Wire, Wire>> crop = {};
};

Transform read_transform(const NodeView& node);

// Leaves out the axes that are known to stay as they are.
std::vector<ResizedAxis> read_resized_axes(const Call& call);

// For each element of the result, as f64 along `resized.axis` of a tensor of `rank` axes.
Wire source_positions(Builder& b, const ResizedAxis& resized, Transform transform, int rank);

}  // namespace swage::onnx
