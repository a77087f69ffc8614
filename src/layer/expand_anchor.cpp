#include <algorithm>

#include "base/check.h"
#include "layer/layer.h"
#include "layer/symbols.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/pool.h"

namespace swage {
namespace {

class Expansion {
 public:
  explicit Expansion(const Layer& layer) : layer_(layer), at_(coordinates_of(layer.shape)) {}

  Layer finish() {
    const int result = reduction();
    std::vector<int> number;
    for (Instruction instruction : layer_.body) {
      for (int& arg : instruction.args) arg = number[arg];
      number.push_back(instruction.kind == Instruction::Kind::anchor
                           ? result
                           : code_.add(std::move(instruction)));
    }
    Layer expanded = layer_;
    expanded.anchor = {};
    expanded.operands.clear();
    expanded.window = window_;
    expanded.body = code_.finish(number.back());
    return expanded;
  }

 private:
  int reduction() {
    if (const auto* conv = layer_.anchor.as<op::Conv>()) return convolution(*conv);
    if (const auto* pool = layer_.anchor.as<op::Pool>()) {
      const std::vector<Dim> taps = open_window(to_shape(pool->taps));
      return code_.reduce(pool->kind, widened(slide(pool->window, at_[1], taps, pool->kind)));
    }
    SWAGE_ASSERT(layer_.anchor.is<op::MatMul>());
    return matmul();
  }

  int convolution(const op::Conv& conv) {
    const Shape& weights = layer_.operands[1].shape;
    Shape window(weights.begin() + 2, weights.end());
    window.push_back(weights[1]);
    std::vector<Dim> taps = open_window(window);
    const Dim channel = taps.back();
    taps.pop_back();

    const Dim group = floor_div(at_[1], floor_div(weights[0], conv.groups));
    std::vector<Dim> weight_at = {at_[1], channel};
    weight_at.insert(weight_at.end(), taps.begin(), taps.end());
    const int input = slide(conv.window, group * weights[1] + channel, taps, Reduction::sum);
    return sum_of_products(input, load(1, weight_at));
  }

  int matmul() {
    const size_t rank = at_.size();
    const Dim k = open_window({layer_.operands[0].shape.back()})[0];
    std::vector<Dim> left = at_;
    std::vector<Dim> right = at_;
    left[rank - 1] = right[rank - 2] = k;
    return sum_of_products(load(0, left), load(1, right));
  }

  // The sums of 8-bit integers are wider than they.
  int widened(int value) { return code_.cast(value, layer_.body[anchor_of(layer_.body)].type); }

  int sum_of_products(int left, int right) {
    return code_.reduce(Reduction::sum, code_.apply(Fn::mul, {widened(left), widened(right)}));
  }

  // Whether each window that reaches into the padding also holds the pixel next to that, so that a
  // maximum may take this pixel twice.
  bool may_repeat_edge(const op::Window& window, int axis, Reduction reduction) const {
    if (reduction != Reduction::max && reduction != Reduction::min) return false;
    const Dim& taps = window_[axis];
    return window.dilations[axis] == 1 && layer_.operands[0].shape[axis + 2].min() >= 1 &&
           std::max(window.before[axis].max(), window.after[axis].max()) < taps.min();
  }

  // The input under one tap, or the reduction's identity where that is padding.
  int slide(const op::Window& window, const Dim& channel, const std::vector<Dim>& taps,
            Reduction reduction) {
    std::vector<Dim> at = {at_[0], channel};
    std::vector<int> conditions;
    for (int axis = 0; axis < window.rank(); ++axis) {
      const Dim& extent = layer_.operands[0].shape[axis + 2];
      const Dim position = at_[axis + 2] * window.strides[axis] - window.before[axis] +
                           taps[axis] * window.dilations[axis];
      if (!may_repeat_edge(window, axis, reduction))
        conditions.push_back(code_.inside(position, extent));
      at.push_back(max(min(position, extent - 1), 0));
    }
    const int value = load(0, at);
    return code_.select_if_all(conditions, value, code_.identity(reduction, code_.type(value)));
  }

  int load(int operand, std::vector<Dim> at) {
    const View& view = layer_.operands[operand];
    // A padded window loads even from an image with no pixels.
    const bool slides = operand == 0 && !layer_.anchor.is<op::MatMul>();
    const Dim exists = slides ? has_elements({view.shape.begin() + 2, view.shape.end()}) : 1;
    return code_.load(view.buffer, layer_.buffers[view.buffer].dtype,
                      view.broadcast_address(std::move(at)) * exists);
  }

  std::vector<Dim> open_window(Shape window) {
    window_ = std::move(window);
    return coordinates_of(window_, static_cast<int>(at_.size()));
  }

  const Layer& layer_;
  std::vector<Dim> at_;
  Shape window_;
  ExprBuilder code_;
};

}  // namespace

Layer expand_anchor(const Layer& layer) { return layer.anchor ? Expansion(layer).finish() : layer; }

}  // namespace swage
