#include "lower/layer_builder.h"

#include <algorithm>

#include "base/element.h"
#include "ops/cast.h"
#include "ops/constant.h"
#include "ops/iota.h"
#include "ops/pad.h"
#include "ops/pointwise.h"
#include "ops/reduce.h"
#include "ops/size_list.h"
#include "ops/softmax.h"

namespace swage::lower {

ScheduledLayer LayerBuilder::compute(Value root, const Group& group,
                                     const std::vector<View>& operands) && {
  root_ = root.node;
  result_.layer.shape = root.shape();
  Coordinates at =
      group.anchor ? open_anchor(*group.anchor, operands) : coordinates_of(root.shape());
  for (const Node* view : group.views) {
    known_inputs_[view] = at;
    at = result_coordinates(*view, at);
  }
  const int value = pull(root, at);
  ScheduledLayer layer = finish(value, placement_.view_of(root), at);
  const Node& main = group.anchor ? *group.anchor : *root.node;
  if (!operands.empty()) layer.precision = placement_.buffer(operands[0]).rounded_to;
  layer.name = main.sources.empty() ? std::string(main.op.name()) : main.sources.front();
  return layer;
}

ScheduledLayer LayerBuilder::copy(Value value, const View& to) && {
  result_.layer.shape = value.shape();
  const Coordinates at = coordinates_of(value.shape());
  credit(*value.node);
  ScheduledLayer layer = finish(pull(value, at), to, at);
  layer.name = layer.sources.empty() ? "copy" : "copy of " + layer.sources.front();
  return layer;
}

Coordinates LayerBuilder::open_anchor(const Node& anchor, const std::vector<View>& operands) {
  Layer& layer = result_.layer;
  layer.shape = anchor.types[0].shape;
  if (const auto* reduce = anchor.op.as<op::Reduce>()) {
    known_inputs_[&anchor] = open_window(anchor.inputs[0].shape(), reduce->axes);
  } else if (const auto* softmax = anchor.op.as<op::Softmax>()) {
    layer.stores_window = true;
    return known_inputs_[&anchor] = open_window(anchor.inputs[0].shape(), {softmax->axis});
  } else {
    layer.anchor = anchor.op;
    for (View operand : operands) {
      operand.buffer = use_buffer(operand.buffer);
      layer.operands.push_back(std::move(operand));
    }
  }
  return coordinates_of(layer.shape);
}

Coordinates LayerBuilder::open_window(const Shape& input, const Axes& axes) {
  Layer& layer = result_.layer;
  Coordinates at = coordinates_of(input);
  for (const int axis : axes) {
    at[axis] = Dim::coordinate(static_cast<int>(input.size() + layer.window.size()), input[axis]);
    layer.window.push_back(input[axis]);
    layer.shape[axis] = 1;
  }
  return at;
}

ScheduledLayer LayerBuilder::finish(int result, const View& to, const Coordinates& at) {
  const Buffer& buffer = placement_.buffer(to);
  if (buffer.rounded_to != buffer.dtype) result = code_.cast(result, buffer.rounded_to);
  result_.precision = buffer.rounded_to;
  result_.layer.body = code_.finish(result);
  result_.layer.store_buffer = use_buffer(to.buffer);
  result_.layer.store_index = to.address(at);
  return std::move(result_);
}

int LayerBuilder::pull(Value value, const Coordinates& at) {
  const Node& node = *value.node;
  if (const auto* known = node.op.as<op::Constant>(); known && known->value.size() == 1) {
    return constant(known->value);
  }
  if (&node != root_ && placement_.is_stored(node)) {
    const View& view = placement_.view_of(value);
    return code_.load(use_buffer(view.buffer), placement_.buffer(view).dtype, view.address(at));
  }
  std::pair key = {value, to_string(at)};
  if (const auto found = pulled_.find(key); found != pulled_.end()) return found->second;
  const int result = evaluate(node, at);
  credit(node);
  return pulled_[std::move(key)] = result;
}

int LayerBuilder::evaluate(const Node& node, const Coordinates& at) {
  if (is_view(node)) {
    const auto known = known_inputs_.find(&node);
    return pull(node.inputs[0],
                known == known_inputs_.end() ? input_coordinates(node, at) : known->second);
  }
  if (const auto* pointwise = node.op.as<op::Pointwise>()) {
    std::vector<int> args;
    args.reserve(node.inputs.size());
    for (const Value& input : node.inputs) {
      args.push_back(pull(input, broadcast_coordinates(at, input.shape())));
    }
    return code_.apply(pointwise->fn, std::move(args));
  }
  if (const auto* cast = node.op.as<op::Cast>())
    return code_.cast(pull(node.inputs[0], at), cast->dtype);
  if (const auto* reduce = node.op.as<op::Reduce>()) {
    return code_.reduce(reduce->kind, pull(node.inputs[0], known_inputs_.at(&node)));
  }
  if (node.op.is<op::Softmax>()) return softmax(node);
  if (node.op.is<op::Pad>()) return pad(node, at);
  if (node.op.is<op::Iota>()) return code_.index(at[0]);
  if (node.op.is<op::SizeList>()) return size_list(node, at);
  SWAGE_ASSERT(is_strided_anchor(node));
  return code_.add({.kind = Instruction::Kind::anchor, .type = compute_type(node.types[0].dtype)});
}

int LayerBuilder::constant(const Tensor& tensor) {
  return is_float(tensor.dtype()) ? code_.real(tensor.dtype(), tensor.real(0))
                                  : code_.integer(tensor.dtype(), tensor.integer(0));
}

// Loads are clamped instead of skipped, so that every load is in bounds.
int LayerBuilder::pad(const Node& node, const Coordinates& at) {
  const auto& pad = *node.op.as<op::Pad>();
  const Shape& shape = node.inputs[0].shape();
  const int fill = pull(node.inputs[1], Coordinates(node.inputs[1].rank()));
  const Dim has_elements = min(max(product(shape), 0), 1);
  if (has_elements == 0) return fill;
  Coordinates inner = at;
  std::vector<int> conditions;
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (pad.before[axis] != 0 || pad.after[axis] != 0) {
      const Dim position = at[axis] - pad.before[axis];
      conditions.push_back(code_.inside(position, shape[axis]));
      inner[axis] = max(min(position, shape[axis] - 1), 0);
    }
    inner[axis] *= has_elements;
  }
  return code_.select_if_all(conditions, pull(node.inputs[0], inner), fill);
}

int LayerBuilder::size_list(const Node& node, const Coordinates& at) {
  const auto& list = *node.op.as<op::SizeList>();
  const Shape& shape = node.types[0].shape;
  const Dim position = arrange(shape, row_major(static_cast<int>(shape.size()))).view.address(at);
  int result = code_.integer(DType::i64, 0);
  for (int64_t i = 0; i < std::ssize(list.values); ++i) {
    result =
        code_.select_if_all({code_.inside(position - i, 1)}, code_.index(list.values[i]), result);
  }
  return result;
}

int LayerBuilder::softmax(const Node& node) {
  const int x = pull(node.inputs[0], known_inputs_.at(&node));
  const int shifted = code_.apply(Fn::sub, {x, code_.reduce(Reduction::max, x)});
  const int power = code_.apply(Fn::exp, {shifted});
  const int total = code_.reduce(Reduction::sum, power);
  if (node.op.as<op::Softmax>()->log) {
    return code_.apply(Fn::sub, {shifted, code_.apply(Fn::log, {total})});
  }
  return code_.apply(Fn::mul, {power, code_.apply(Fn::div, {code_.real(code_.type(x), 1), total})});
}

int LayerBuilder::use_buffer(int buffer) {
  const auto found = std::ranges::find(result_.buffers, buffer);
  if (found != result_.buffers.end()) return static_cast<int>(found - result_.buffers.begin());
  const Buffer& stored = placement_.buffer({.buffer = buffer});
  result_.buffers.push_back(buffer);
  result_.layer.buffers.push_back({stored.dtype, stored.size, stored.is_constant()});
  return static_cast<int>(result_.buffers.size()) - 1;
}

void LayerBuilder::credit(const Node& node) {
  for (const std::string& source : node.sources) {
    if (credited_.insert(source).second) result_.sources.push_back(source);
  }
}

}  // namespace swage::lower
