#include "cli/shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "cli/text.h"
#include "swage/error.h"

namespace swage::cli {
namespace {

[[noreturn]] void refuse(std::string_view spec, std::string cause) {
  throw InputError({.where = fmt::format("option '--shape {}'", spec),
                    .cause = std::move(cause),
                    .cure = "give each input once, as NAME=1x3x224x224 or as "
                            "NAME=1x3x224x224,8x3x224x224,32x3x224x224 (least, usual, most)"});
}

std::vector<int64_t> parse_shape(std::string_view text, std::string_view spec) {
  std::vector<int64_t> shape;
  if (text.empty()) return shape;  // a scalar
  for (const std::string_view part : split(text, 'x')) {
    int64_t size = 0;
    const auto parsed = std::from_chars(part.begin(), part.end(), size);
    if (parsed.ec != std::errc() || parsed.ptr != part.end() || size < 0) {
      refuse(spec, fmt::format("'{}' is not a size", part));
    }
    shape.push_back(size);
  }
  return shape;
}

ShapeRange parse_range(std::string_view text, std::string_view spec) {
  const auto shapes = split(text, ',');
  if (shapes.size() == 1) return parse_shape(shapes[0], spec);
  if (shapes.size() != 3) refuse(spec, fmt::format("it has {} shapes, not 1 or 3", shapes.size()));
  return {parse_shape(shapes[0], spec), parse_shape(shapes[1], spec), parse_shape(shapes[2], spec)};
}

void widen(ShapeRange& range, const std::string& name, const Tensor& tensor) {
  const std::vector<int64_t>& shape = tensor.shape();
  if (shape.size() != range.opt.size()) {
    throw ShapeError({.where = fmt::format("input '{}'", name),
                      .cause = fmt::format("one sample has {} dimensions, and another is {}",
                                           range.opt.size(), describe(tensor)),
                      .cure = "give it the same number of dimensions in every sample"});
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    range.min[axis] = std::min(range.min[axis], shape[axis]);
    range.max[axis] = std::max(range.max[axis], shape[axis]);
  }
}

}  // namespace

bool is_dynamic(const Declaration& input) {
  return !input.has_shape ||
         std::ranges::any_of(input.shape, [](const Extent& extent) { return extent.size < 0; });
}

Profile parse_shapes(const std::vector<std::string>& specs) {
  Profile profile;
  for (const std::string& spec : specs) {
    const size_t equals = spec.rfind('=');
    if (equals == std::string::npos || equals == 0) refuse(spec, "it does not name an input");
    const std::string name = spec.substr(0, equals);
    if (!profile.shapes.emplace(name, parse_range(spec.substr(equals + 1), spec)).second) {
      refuse(spec, fmt::format("'{}' already has a shape", name));
    }
  }
  return profile;
}

Profile cover_samples(const std::vector<Declaration>& inputs,
                      const std::vector<TensorMap>& samples) {
  Profile profile;
  for (const Declaration& input : inputs) {
    if (!is_dynamic(input)) continue;
    for (const TensorMap& sample : samples) {
      const Tensor& tensor = sample.at(input.name);
      ShapeRange& range = profile.shapes.try_emplace(input.name, tensor.shape()).first->second;
      widen(range, input.name, tensor);
    }
  }
  return profile;
}

}  // namespace swage::cli
