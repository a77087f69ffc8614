#include "cpu/anchor.h"

#include <algorithm>
#include <numeric>

#include "cpu/evaluator.h"
#include "cpu/pool.h"
#include "ops/conv.h"

namespace swage::cpu {
namespace {

using Kind = Instruction::Kind;

// An order lists axes from the outermost in memory to the innermost.
Axes row_major(int rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Axes channels_last(int rank) {
  Axes order = row_major(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Axes column_major(int rank) {
  Axes order = row_major(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

std::vector<Dim> dense_strides(const Shape& shape, const Axes& order) {
  std::vector<Dim> strides(shape.size());
  Dim stride = 1;
  for (const int axis : Axes(order.rbegin(), order.rend())) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

// The view, if it is dense in that order. Axes of extent 1 get the strides that oneDNN expects.
std::optional<View> as_dense(const View& view, const Axes& order) {
  View dense = view;
  dense.strides = dense_strides(view.shape, order);
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] != 1 && view.strides[axis] != dense.strides[axis]) return {};
  }
  return dense;
}

View add_dense_temporary(Routine& routine, const Shape& shape, const Axes& order) {
  return {.buffer = routine.add_temporary(DType::f32, product(shape).constant()),
          .shape = shape,
          .strides = dense_strides(shape, order)};
}

// The view if it is dense in one of the orders, else a copy in the first.
View dense_operand(Routine& routine, const View& view, const std::vector<Axes>& orders) {
  for (const Axes& order : orders) {
    if (std::optional<View> dense = as_dense(view, order)) return *std::move(dense);
  }
  View copy = add_dense_temporary(routine, view.shape, orders.front());
  const std::vector<Dim> at = coordinates_of(view.shape);
  add_evaluator_stage(
      routine, {.shape = view.shape,
                .body = {{.kind = Kind::load, .buffer = view.buffer, .index = view.address(at)}},
                .store_buffer = copy.buffer,
                .store_index = copy.address(at)});
  return copy;
}

// Where the anchor puts its result: in the layer's own output, if that has the right form.
View place_result(Routine& routine, const Layer& layer, const Axes& order) {
  if (layer.window.empty() && layer.buffers[layer.store_buffer].dtype == DType::f32) {
    const std::optional<View> store = as_view(layer.store_buffer, layer.store_index, layer.shape);
    if (auto dense = store ? as_dense(*store, order) : std::nullopt) return *std::move(dense);
  }
  return add_dense_temporary(routine, layer.shape, order);
}

void add_body_stage(Routine& routine, Layer layer, const View& result) {
  if (layer.body.back().kind == Kind::anchor && result.buffer == layer.store_buffer) return;
  const Dim index = result.address(coordinates_of(layer.shape));
  for (Instruction& instruction : layer.body) {
    if (instruction.kind != Kind::anchor) continue;
    instruction = {.kind = Kind::load, .buffer = result.buffer, .index = index};
  }
  add_evaluator_stage(routine, std::move(layer));
}

// What `load` reads, if that is a contiguous vector of f32 along `axis`.
std::optional<View> as_bias(const Layer& layer, const Instruction& load, int axis) {
  if (load.kind != Kind::load || !load.args.empty()) return {};
  if (layer.buffers[load.buffer].dtype != DType::f32) return {};
  const Dim offset = load.index - coordinates_of(layer.shape)[axis];
  if (!offset.is_constant()) return {};
  return View{load.buffer, offset, {layer.shape[axis]}, {1}};
}

Expr without_dead_code(Expr body) {
  ExprBuilder builder;
  std::vector<int> numbers;
  for (Instruction& instruction : body) {
    for (int& arg : instruction.args) arg = numbers[arg];
    numbers.push_back(builder.add(std::move(instruction)));
  }
  return builder.finish(numbers.back());
}

// If all that the body does with the anchor is to add a bias, leaves that to oneDNN. An activation
// stays in the body: oneDNN's ReLU and clip turn NaN into a number.
std::optional<View> take_bias(Layer& layer, int axis) {
  const auto is_anchor = [&](int arg) { return layer.body[arg].kind == Kind::anchor; };
  const auto uses_anchor = [&](const Instruction& user) {
    return std::ranges::any_of(user.args, is_anchor);
  };
  if (std::ranges::count_if(layer.body, uses_anchor) != 1) return {};
  Instruction& sum = *std::ranges::find_if(layer.body, uses_anchor);
  if (sum.kind != Kind::apply || sum.fn != Fn::add) return {};

  const int addend = sum.args[is_anchor(sum.args[0]) ? 1 : 0];
  std::optional<View> bias = as_bias(layer, layer.body[addend], axis);
  if (bias) {
    sum = {.kind = Kind::anchor};
    layer.body = without_dead_code(std::move(layer.body));
  }
  return bias;
}

// A dense view as one matrix: its leading axes join its rows.
View as_matrix(const View& view) {
  const Shape shape = {product(std::span(view.shape).first(view.rank() - 1)), view.shape.back()};
  if (shape[0] != view.shape[view.rank() - 2])
    return {view.buffer, view.offset, shape, {shape[1], 1}};
  return {view.buffer, view.offset, shape, {view.strides.end() - 2, view.strides.end()}};
}

bool is_batched(const View& view) {
  return product(std::span(view.shape).first(view.rank() - 2)) != 1;
}

Contraction prepare_conv(Routine& routine, Layer& layer, const View& result) {
  const int rank = result.rank();
  return {
      .op = layer.anchor,
      .input = dense_operand(routine, layer.operands[0], {channels_last(rank)}),
      .weights = dense_operand(routine, layer.operands[1], {row_major(rank), channels_last(rank)}),
      .output = result,
      .bias = take_bias(layer, 1)};
}

Contraction prepare_matmul(Routine& routine, Layer& layer, const View& result) {
  const int rank = result.rank();
  const bool is_one_product = !is_batched(layer.operands[1]);
  const std::vector<Axes> either = {row_major(rank), column_major(rank)};
  std::vector<Axes> input_orders = either;
  if (is_one_product && is_batched(layer.operands[0])) input_orders = {row_major(rank)};
  Contraction problem = {.op = layer.anchor,
                         .input = dense_operand(routine, layer.operands[0], input_orders),
                         .weights = dense_operand(routine, layer.operands[1], either),
                         .output = result,
                         .bias = take_bias(layer, rank - 1)};
  if (is_one_product) {
    for (View* view : {&problem.input, &problem.weights, &problem.output}) *view = as_matrix(*view);
  }
  if (problem.bias) {
    Shape& shape = problem.bias->shape;
    shape.insert(shape.begin(), problem.output.rank() - 1, 1);
    problem.bias->strides = dense_strides(shape, row_major(problem.output.rank()));
  }
  return problem;
}

}  // namespace

Routine bind_pool(const Layer& layer) {
  Routine routine = {layer.buffers};
  const Axes order = channels_last(layer.operands[0].rank());
  const View input = dense_operand(routine, layer.operands[0], {order});
  const View result = place_result(routine, layer, order);
  add_pool_stage(routine, *layer.anchor.as<op::Pool>(), input, result);
  add_body_stage(routine, layer, result);
  return routine;
}

std::optional<Routine> bind_contraction(Layer layer, Addresses constants, PackedWeights& packed) {
  Routine routine = {layer.buffers};
  const bool is_conv = layer.anchor.is<op::Conv>();
  const int rank = layer.operands[0].rank();
  const View result = place_result(routine, layer, is_conv ? channels_last(rank) : row_major(rank));
  const Contraction problem =
      is_conv ? prepare_conv(routine, layer, result) : prepare_matmul(routine, layer, result);
  if (!add_onednn_stages(routine, problem, constants, packed)) return {};
  add_body_stage(routine, std::move(layer), result);
  return routine;
}

}  // namespace swage::cpu
