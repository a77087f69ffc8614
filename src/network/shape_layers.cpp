#include "network/recipe.h"
#include "ops/checks.h"
#include "ops/pad.h"

namespace swage {
namespace {

using In = const Recipe::Operands&;

Shape resolve(const Replay& replay, const std::vector<Extent>& extents, const Dim& elements) {
  Shape shape;
  std::optional<size_t> open;
  for (const Extent& extent : extents) {
    if (!extent.name.empty()) {
      shape.push_back(replay.dimension(extent.name));
    } else if (extent.size != -1) {
      shape.emplace_back(extent.size);
    } else {
      if (open) op::reject("two extents are -1", "leave at most one open");
      open = shape.size();
      shape.emplace_back(1);
    }
  }
  if (!open) return shape;
  const Dim rest = product(shape);
  if (rest == 0) op::reject("an extent of -1 is ambiguous beside one of 0", "give its size");
  shape[*open] = floor_div(elements, rest);
  return shape;
}

}  // namespace

LayerRef Network::reshape(LayerRef x, const std::vector<Extent>& shape) {
  return recipe().add("reshape", {x}, [shape](Replay& b, In in) {
    return b.reshape(in[0], resolve(b, shape, product(in[0].shape())));
  });
}

LayerRef Network::flatten(LayerRef x, int axis) {
  return recipe().add("flatten", {x}, [axis](Replay& b, In in) { return b.flatten(in[0], axis); });
}

LayerRef Network::transpose(LayerRef x, const Axes& perm) {
  return recipe().add("transpose", {x}, [perm](Replay& b, In in) {
    Axes axes;
    for (const int axis : perm) axes.push_back(checked_axis(axis, in[0].rank()));
    return b.transpose(in[0], std::move(axes));
  });
}

LayerRef Network::slice(LayerRef x, int axis, int64_t start, int64_t count, int64_t step) {
  return recipe().add("slice", {x}, [=](Replay& b, In in) {
    const Dim& extent = in[0].shape()[checked_axis(axis, in[0].rank())];
    return b.slice(in[0], axis, start < 0 ? extent + start : Dim(start), count, step);
  });
}

LayerRef Network::concat(const std::vector<LayerRef>& parts, int axis) {
  return recipe().add("concat", parts, [axis](Replay& b, In in) {
    return b.concat(std::vector<Value>(in.begin(), in.end()), axis);
  });
}

LayerRef Network::pad(LayerRef x, const Ints& before, const Ints& after, double value) {
  return recipe().add("pad", {x}, [before, after, value](Replay& b, In in) {
    return b.add(op::Pad{to_shape(before), to_shape(after)}, {in[0], b.scalar_like(in[0], value)});
  });
}

}  // namespace swage
