// The expressions of softmax and of norms, whole or folded.

#include "lower/layer_builder.h"
#include "ops/moments.h"
#include "ops/normalize.h"
#include "ops/softmax.h"

namespace swage::lower {

int LayerBuilder::softmax(const Node& node) {
  const int x = pull(node.inputs[0], known_inputs_.at(&node));
  const int shifted = code_.apply(Fn::sub, {x, code_.reduce(Reduction::max, x)});
  const int power = code_.apply(Fn::exp, {shifted});
  const int one = code_.real(code_.type(x), 1);
  if (!node.op.as<op::Softmax>()->log) {
    return code_.apply(Fn::mul,
                       {power, code_.apply(Fn::div, {one, code_.reduce(Reduction::sum, power)})});
  }
  // The maximum's own 1 stays out of the sum, where it would swallow the small terms.
  const int zero = code_.real(code_.type(x), 0);
  const int is_peak = code_.apply(Fn::equal, {shifted, zero});
  const int peaks = code_.reduce(Reduction::sum, code_.cast(is_peak, code_.type(x)));
  const int others = code_.reduce(Reduction::sum, code_.apply(Fn::select, {is_peak, zero, power}));
  const int excess = code_.apply(Fn::add, {code_.apply(Fn::sub, {peaks, one}), others});
  return code_.apply(Fn::sub, {shifted, code_.apply(Fn::log1p, {excess})});
}

int LayerBuilder::normalize(const Node& node) {
  const auto& op = *node.op.as<op::Normalize>();
  int x = pull(node.inputs[0], known_inputs_.at(&node));
  const DType type = code_.type(x);
  const int count = code_.cast(code_.index(product(draft_.layer().window)), type);
  const auto mean = [&](int term) {
    return code_.apply(Fn::div, {code_.reduce(Reduction::sum, term), count});
  };
  if (op.center) x = code_.apply(Fn::sub, {x, mean(x)});
  const int variance =
      code_.apply(Fn::add, {mean(code_.apply(Fn::mul, {x, x})), code_.real(type, op.epsilon)});
  return code_.apply(
      Fn::mul, {x, code_.apply(Fn::div, {code_.real(type, 1), code_.apply(Fn::sqrt, {variance})})});
}

int LayerBuilder::chunk_moments(const Node& node, const Coordinates& at) {
  const auto& op = *node.op.as<op::ChunkMoments>();
  const View x = graph_.operand({&node, 0});
  const int64_t length = x.shape.back().constant();
  Coordinates inner(at.begin(), at.end() - 1);
  inner.back() *= op.chunk;
  const Dim first = x.address(inner);
  inner.back() += Dim::coordinate(static_cast<int>(at.size()), op.chunk);
  const int value = load(x, x.address(inner));

  const bool is_whole_buffer =
      graph_.writer().buffer(x).size == product(x.shape) && x.strides.back() == 1;
  if (is_whole_buffer && root_ == &node && first.is_multiple_of(op.chunk) &&
      placement_.view_of({const_cast<Node*>(&node), 0}).address(at) ==
          floor_div(first, op.chunk) * 2 + at.back())
    draft_.layer().moments = {draft_.use_buffer(x.buffer), op.chunk, length, op.center};

  const int term = code_.apply(
      Fn::select, {code_.inside(at.back(), 1), op.center ? value : code_.real(DType::f32, 0),
                   code_.apply(Fn::mul, {value, value})});
  return code_.apply(Fn::mul, {code_.reduce(Reduction::sum, term),
                               code_.real(DType::f32, 1.0 / static_cast<double>(length))});
}

int LayerBuilder::row_statistic(const Node& node, const Coordinates& at) {
  const auto& op = *node.op.as<op::RowStatistic>();
  const View& moments = placement_.view_of(node.inputs[0]);
  Coordinates first = at;
  first.back() = 0;
  first.emplace_back(0);
  return code_.add(
      {.kind = op.is_mean ? Instruction::Kind::mean : Instruction::Kind::inverse_deviation,
       .buffer = draft_.use_buffer(moments.buffer),
       .index = moments.address(first) * exists_,
       .integer = moments.shape[moments.rank() - 2].constant(),
       .real = op.epsilon});
}

}  // namespace swage::lower
