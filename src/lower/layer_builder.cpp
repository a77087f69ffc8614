#include "lower/layer_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/element.h"
#include "layer/symbols.h"
#include "ops/cast.h"
#include "ops/check_index.h"
#include "ops/constant.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/moments.h"
#include "ops/normalize.h"
#include "ops/pad.h"
#include "ops/pointwise.h"
#include "ops/quantize.h"
#include "ops/reduce.h"
#include "ops/size_list.h"
#include "ops/softmax.h"

namespace swage::lower {

ScheduledLayer LayerBuilder::compute(Value root, const Group& group, Value twin) && {
  root_ = root.node;
  draft_.layer().shape = root.shape();
  Coordinates at = group.anchor ? open_anchor(*group.anchor) : coordinates_of(root.shape());
  for (const Node* view : group.views) {
    known_inputs_[view] = at;
    at = result_coordinates(*view, at);
  }
  int value = pull(root, at);
  const View& own = placement_.view_of(root);
  if (twin) {
    stored_root_ = store(value, own, own.address(at));
    value = evaluate(*twin.node, at);
    draft_.credit(*twin.node);
  }
  const View& to = twin ? placement_.view_of(twin) : own;
  draft_.set_body(code_, value, to, at);
  ScheduledLayer layer =
      std::move(draft_).finish(to, name_of(group.anchor ? *group.anchor : *root.node));
  if (twin && layer.layer.operands.empty())
    layer.precision = graph_.writer().buffer(own).rounded_to;
  // A device that emulates narrow types emulates these too.
  if (group.anchor && is_8_bit(group.anchor->precision) && !graph_.writer().policy().narrow_floats)
    layer.precision = group.anchor->precision == Precision::int8 ? DType::i8 : DType::f8e4m3;
  return layer;
}

ScheduledLayer LayerBuilder::copy(Value value, const View& to) && {
  draft_.layer().shape = value.shape();
  const Coordinates at = coordinates_of(value.shape());
  draft_.credit(*value.node);
  draft_.set_body(code_, pull(value, at), to, at);
  return std::move(draft_).finish(to, "copy of " + name_of(*value.node));
}

Coordinates LayerBuilder::open_anchor(const Node& anchor) {
  Layer& layer = draft_.layer();
  layer.shape = anchor.types[0].shape;
  if (const auto* reduce = anchor.op.as<op::Reduce>()) {
    known_inputs_[&anchor] = open_window(anchor.inputs[0].shape(), reduce->axes);
  } else if (const auto* softmax = anchor.op.as<op::Softmax>()) {
    layer.stores_window = true;
    return known_inputs_[&anchor] = open_window(anchor.inputs[0].shape(), {softmax->axis});
  } else if (const auto* normalize = anchor.op.as<op::Normalize>()) {
    layer.stores_window = true;
    return known_inputs_[&anchor] = open_window(anchor.inputs[0].shape(), normalize->axes);
  } else if (const auto* moments = anchor.op.as<op::ChunkMoments>()) {
    layer.window = {moments->chunk};
  } else if (const auto attention = graph_.fusion().attentions.find(&anchor);
             attention != graph_.fusion().attentions.end()) {
    open_attention(anchor, attention->second);
  } else {
    draft_.set_anchor(anchor.op, graph_.operands(anchor));
    layer.tf32 = rounds_to_tf32(anchor);
  }
  return coordinates_of(layer.shape);
}

void LayerBuilder::open_attention(const Node& last, const AttentionMatch& match) {
  Layer& layer = draft_.layer();
  draft_.set_anchor({}, {graph_.operand({match.product, 0, Use::Role::attention_queries_or_keys}),
                         graph_.operand({match.product, 1, Use::Role::attention_queries_or_keys}),
                         graph_.operand({&last, 1, Use::Role::attention_values})});
  const Shape& weights = last.inputs[0].shape();
  layer.window = {weights.back()};
  Coordinates at = coordinates_of(layer.shape);
  at.back() = Dim::coordinate(last.types[0].rank(), weights.back());
  const int score = pull(match.scores, reshape_coordinates(at, weights, match.scores.shape()));
  layer.attention = {code_.finish(score), match.zero_undefined_rows};
  for (const Node* member : match.members) draft_.credit(*member);
}

Coordinates LayerBuilder::open_window(const Shape& input, const Axes& axes) {
  Layer& layer = draft_.layer();
  Coordinates at = coordinates_of(input);
  for (const int axis : axes) {
    at[axis] = Dim::coordinate(static_cast<int>(input.size() + layer.window.size()), input[axis]);
    layer.window.push_back(input[axis]);
    layer.shape[axis] = 1;
  }
  return at;
}

int LayerBuilder::pull(Value value, const Coordinates& at) {
  const Node& node = *value.node;
  if (const auto* known = node.op.as<op::Constant>(); known && known->value.size() == 1) {
    return constant(known->value);
  }
  if (&node == root_ && stored_root_) return *stored_root_;
  if (&node != root_ && placement_.is_stored(node)) {
    const View& view = placement_.view_of(value);
    return load(view, view.address(at));
  }
  std::pair key = {value, to_string(at) + exists_.str()};
  if (const auto found = pulled_.find(key); found != pulled_.end()) return found->second;
  const int result = evaluate(node, at);
  draft_.credit(node);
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
    for (int i = 0; i < std::ssize(node.inputs); ++i) args.push_back(pull_input(node, i, at));
    return code_.apply(pointwise->fn, std::move(args));
  }
  if (const auto* cast = node.op.as<op::Cast>())
    return code_.cast(pull(node.inputs[0], at), cast->dtype);
  if (const auto* reduce = node.op.as<op::Reduce>()) {
    return code_.reduce(reduce->kind, pull(node.inputs[0], known_inputs_.at(&node)));
  }
  if (node.op.is<op::Quantize>()) return quantize(node, at);
  if (node.op.is<op::Dequantize>()) return dequantize(node, at);
  if (node.op.is<op::Softmax>()) return softmax(node);
  if (node.op.is<op::Normalize>()) return normalize(node);
  if (node.op.is<op::ChunkMoments>()) return chunk_moments(node, at);
  if (node.op.is<op::RowStatistic>()) return row_statistic(node, at);
  if (node.op.is<op::Gather>()) return gather(node, at);
  if (node.op.is<op::CheckIndex>()) return check_index(node, at);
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

int LayerBuilder::pull_input(const Node& node, int input, const Coordinates& at) {
  return pull(node.inputs[input], broadcast_coordinates(at, node.inputs[input].shape()));
}

int LayerBuilder::quantize(const Node& node, const Coordinates& at) {
  const DType dtype = node.types[0].dtype;
  const int zero = pull_input(node, 2, at);
  const bool rounds_first = is_integer(dtype) && code_.real_value(zero) != 0;
  int level = rounds_first ? level_above_zero_point(node, at)
                           : code_.apply_unless(Fn::div, pull_input(node, 0, at),
                                                pull_input(node, 1, at), 1);
  level = code_.apply_unless(Fn::add, level, zero, 0);
  if (is_integer(dtype)) {
    const op::Levels levels = op::levels_of(dtype);
    level = code_.round_within(level, code_.real(DType::f32, levels.lowest),
                               code_.real(DType::f32, levels.highest));
  }
  return code_.cast(level, dtype);
}

int LayerBuilder::level_above_zero_point(const Node& quantize, const Coordinates& at) {
  const op::Levels levels = op::levels_of(quantize.types[0].dtype);
  const int zero = pull_input(quantize, 2, at);
  const auto limit = [&](double level) {
    const std::optional<double> known = code_.real_value(zero);
    return known ? code_.real(DType::f32, level - *known)
                 : code_.apply(Fn::sub, {code_.real(DType::f32, level), zero});
  };
  const int scaled =
      code_.apply_unless(Fn::div, pull_input(quantize, 0, at), pull_input(quantize, 1, at), 1);
  return code_.round_within(scaled, limit(levels.lowest), limit(levels.highest));
}

int LayerBuilder::dequantize(const Node& node, const Coordinates& at) {
  const Node& source = *node.inputs[0].node;
  const int zero = pull_input(node, 2, at);
  // A value that is not stored need not become an integer. A NaN then stays one.
  const bool undoes = source.op.is<op::Quantize>() && is_integer(source.types[0].dtype) &&
                      !placement_.is_stored(source) && pull_input(source, 2, at) == zero;
  if (undoes) draft_.credit(source);
  const int level =
      undoes
          ? level_above_zero_point(source, at)
          : code_.apply_unless(Fn::sub, code_.cast(pull(node.inputs[0], at), DType::f32), zero, 0);
  return code_.apply_unless(Fn::mul, level, pull_input(node, 1, at), 1);
}

// Loads are clamped instead of skipped, so that every load is in bounds.
int LayerBuilder::pad(const Node& node, const Coordinates& at) {
  const auto& pad = *node.op.as<op::Pad>();
  const Shape& shape = node.inputs[0].shape();
  const int fill = pull(node.inputs[1], Coordinates(node.inputs[1].rank()));
  if (has_elements(shape) == 0) return fill;
  Coordinates inner = at;
  std::vector<int> conditions;
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (pad.before[axis] != 0 || pad.after[axis] != 0) {
      const Dim position = at[axis] - pad.before[axis];
      conditions.push_back(code_.inside(position, shape[axis]));
      inner[axis] = max(min(position, shape[axis] - 1), 0);
    }
  }
  const Dim outer = std::exchange(exists_, exists_ * has_elements(shape));
  const int value = pull(node.inputs[0], inner);
  exists_ = outer;
  return code_.select_if_all(conditions, value, fill);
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

int LayerBuilder::gather(const Node& node, const Coordinates& at) {
  const Axes& axes = node.op.as<op::Gather>()->axes;
  const View data = graph_.operand({&node, 0});
  Coordinates fixed = broadcast_coordinates(at, data.shape);
  const Dim exists = exists_ * has_elements(data.shape);
  int offset = code_.integer(DType::i64, 0);
  int64_t divisor = 0;
  for (size_t j = 0; j < axes.size(); ++j) {
    const Value index = node.inputs[j + 1];
    const int given = pull(index, broadcast_coordinates(at, index.shape()));
    const int below = code_.apply(Fn::min, {given, code_.index(data.shape[axes[j]] - 1)});
    const int clamped = code_.apply(Fn::max, {below, code_.integer(DType::i64, 0)});
    const Dim stride = data.strides[axes[j]] * exists;
    const int step = code_.apply(Fn::mul, {clamped, code_.index(stride)});
    offset = j == 0 ? step : code_.apply(Fn::add, {offset, step});
    divisor = std::gcd(divisor, stride.known_divisor());
    fixed[axes[j]] = 0;
  }
  return code_.add({.kind = Instruction::Kind::load,
                    .type = compute_type(graph_.writer().buffer(data).dtype),
                    .args = {offset},
                    .buffer = draft_.use_buffer(data.buffer),
                    .index = data.address(fixed) * exists,
                    .integer = divisor});
}

int LayerBuilder::check_index(const Node& node, const Coordinates& at) {
  const int given = pull(node.inputs[0], at);
  const int zero = code_.integer(DType::i64, 0);
  const int extent = code_.index(node.op.as<op::CheckIndex>()->extent);
  const int index = code_.apply(Fn::select, {code_.apply(Fn::less, {given, zero}),
                                             code_.apply(Fn::add, {given, extent}), given});
  const int outside = code_.apply(Fn::bit_or, {code_.apply(Fn::less, {index, zero}),
                                               code_.apply(Fn::less_equal, {extent, index})});
  const int is_bad =
      code_.select_if_all({code_.inside(0, exists_)}, outside, code_.integer(DType::boolean, 0));
  return code_.add({.kind = Instruction::Kind::flag,
                    .type = DType::i64,
                    .args = {index, is_bad},
                    .buffer = draft_.use_buffer(graph_.writer().status_word(name_of(node)))});
}

int LayerBuilder::load(const View& view, const Dim& address) {
  return code_.load(draft_.use_buffer(view.buffer), graph_.writer().buffer(view).dtype,
                    address * exists_);
}

int LayerBuilder::store(int value, const View& view, const Dim& address) {
  const DType dtype = graph_.writer().buffer(view).dtype;
  const int written = code_.add({.kind = Instruction::Kind::store,
                                 .type = code_.type(value),
                                 .args = {value},
                                 .buffer = draft_.use_buffer(view.buffer),
                                 .index = address});
  return code_.cast(written, dtype);
}

}  // namespace swage::lower
