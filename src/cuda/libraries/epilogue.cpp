#include "cuda/libraries/epilogue.h"

#include <algorithm>

namespace swage::cuda {
namespace {

using Kind = Instruction::Kind;

class Matcher {
 public:
  Matcher(const Layer& layer, int column_axis) : layer_(layer), column_axis_(column_axis) {}

  std::optional<Epilogue> match() {
    const auto in_f32 = [](const Instruction& value) { return value.type == DType::f32; };
    if (!std::ranges::all_of(layer_.body, in_f32)) return std::nullopt;
    int result = static_cast<int>(layer_.body.size()) - 1;
    // The store rounds in the same way.
    if (at(result).kind == Kind::cast &&
        at(result).via == layer_.buffers[layer_.store_buffer].dtype)
      result = at(result).args[0];
    if (!take_sum(take_activation(result)) || !has_anchor_) return std::nullopt;
    return found_;
  }

 private:
  const Instruction& at(int value) const { return layer_.body[value]; }

  bool applies(int value, Fn fn) const {
    return at(value).kind == Kind::apply && at(value).fn == fn;
  }

  // Whether `value` is `fn` of two values that `accept` takes, in either order.
  bool applies_to(int value, Fn fn, auto accept) const {
    if (!applies(value, fn)) return false;
    const std::vector<int>& args = at(value).args;
    return accept(args[0], args[1]) || accept(args[1], args[0]);
  }

  // Returns the activation's argument.
  int take_activation(int value) {
    int argument = value;
    const auto clamped = [&](int x, int bound) {
      argument = x;
      return at(bound).kind == Kind::constant && at(bound).real == 0;
    };
    const auto gated = [&](int x, int gate) {
      argument = x;
      return applies(gate, Fn::sigmoid) && at(gate).args[0] == x;
    };
    if (applies_to(value, Fn::max, clamped)) {
      found_.activation = Activation::relu;
    } else if (applies_to(value, Fn::mul, gated)) {
      found_.activation = Activation::silu;
    } else {
      return value;
    }
    return argument;
  }

  bool take_sum(int value) {
    const Instruction& term = at(value);
    if (applies(value, Fn::add)) return take_sum(term.args[0]) && take_sum(term.args[1]);
    if (term.kind == Kind::load) return take_load(term);
    if (has_anchor_) return false;
    // A library skips a product that is scaled by 0, and so loses its NaN.
    const auto scaled = [&](int x, int factor) {
      found_.scale = at(factor).real;
      return at(x).kind == Kind::anchor && at(factor).kind == Kind::constant &&
             static_cast<float>(found_.scale) != 0;
    };
    has_anchor_ = term.kind == Kind::anchor || applies_to(value, Fn::mul, scaled);
    return has_anchor_;
  }

  bool take_load(const Instruction& load) {
    const std::optional<View> view = as_view(load.buffer, load.index, layer_.shape);
    const BufferUse& buffer = layer_.buffers[load.buffer];
    if (!view || !load.args.empty()) return false;
    if (!found_.bias && buffer.constant && varies_by_column_alone(*view)) {
      found_.bias = view;
      return true;
    }
    if (found_.residual || buffer.dtype != layer_.buffers[layer_.store_buffer].dtype) return false;
    found_.residual = view;
    return true;
  }

  bool varies_by_column_alone(const View& view) const {
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (axis != column_axis_ && view.shape[axis] != 1 && view.strides[axis] != 0) return false;
    }
    return true;
  }

  const Layer& layer_;
  int column_axis_;
  Epilogue found_;
  bool has_anchor_ = false;
};

}  // namespace

std::optional<Epilogue> match_epilogue(const Layer& layer, int column_axis) {
  return Matcher(layer, column_axis).match();
}

}  // namespace swage::cuda
