#include "lower/norm_folding.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ir/builder.h"
#include "ir/rewriter.h"
#include "lower/index_maps.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/moments.h"
#include "ops/normalize.h"
#include "ops/pointwise.h"
#include "ops/reshape.h"
#include "passes/patterns.h"

namespace swage::lower {
namespace {

constexpr int kNarrowestChunk = 16;
constexpr int64_t kLongestRow = 4096;
constexpr int kLongestPath = 12;
constexpr double kLargestInputScale = 4;
constexpr double kLargestWeightScale = 64;

// A product's left operand is `result`, reshaped. The constants may be null.
struct Fold {
  Value norm = {}, scale = {}, shift = {}, result = {};
};

bool is_row_constant(Value value, const Dim& length) {
  return constant_of(value) && value.rank() > 0 && value.shape().back() == length &&
         product(value.shape()) == length;
}

// Other scales could take values out of FP16's normal range.
bool is_moderate(const Tensor& scale, double most) {
  double largest = 0;
  for (int64_t i = 0; i < scale.size(); ++i) largest = std::max(largest, std::abs(scale.real(i)));
  return largest >= 1.0 / 16 && largest <= most;
}

// Whether the mean of any of its rows outweighs that row's deviation.
bool is_offset(const Tensor& addend) {
  const int64_t length = addend.shape().empty() ? 1 : addend.shape().back();
  for (int64_t first = 0; first < addend.size(); first += length) {
    double sum = 0;
    double squares = 0;
    for (int64_t i = first; i < first + length; ++i) {
      sum += addend.real(i);
      squares += addend.real(i) * addend.real(i);
    }
    if (!(2 * sum * sum <= squares * static_cast<double>(length))) return true;
  }
  return false;
}

bool is_dense_product(const Node& node) {
  const auto* conv = node.op.as<op::Conv>();
  return node.op.is<op::MatMul>() || (conv && conv->groups == 1);
}

// A product's tiles hold whole chunks. Wide chunks leave less to store and to add up, and many long
// rows get wide tiles anyway.
int chunk_for(const Shape& shape) {
  const Dim& length = shape.back();
  const bool is_large = length.min() >= 512 && product(shape).opt() >= 1 << 20;
  if (is_large && length.is_multiple_of(64)) return 64;
  return length.is_multiple_of(32) ? 32 : kNarrowestChunk;
}

class Matcher {
 public:
  explicit Matcher(const Graph& graph) {
    for (const Port& port : graph.outputs) users_[port.value].push_back(nullptr);
    for (const auto& node : graph.nodes) {
      for (const Value& input : node->inputs) users_[input].push_back(node.get());
    }
    for (const auto& node : graph.nodes) {
      if (const std::optional<Fold> fold = match(*node)) folds[node.get()] = *fold;
    }
  }

  bool has_one_use(Value value) const { return users_.at(value).size() == 1; }

  std::unordered_map<const Node*, Fold> folds;  // by their products

 private:
  std::optional<Fold> match(const Node& matmul) const {
    const Precision precision = matmul.precision;
    if (!matmul.op.is<op::MatMul>() ||
        (precision != Precision::fp16 && precision != Precision::bf16))
      return std::nullopt;
    const Value weights = matmul.inputs[1];
    const Dim length = matmul.inputs[0].shape().back();
    if (weights.dtype() != DType::f32 || !constant_of(without_casts(weights)) ||
        product(weights.shape()) != length * weights.shape().back() ||
        !length.is_multiple_of(kNarrowestChunk) || length.max() > kLongestRow)
      return std::nullopt;

    Value value = matmul.inputs[0];
    if (value.node->op.is<op::Reshape>() && has_one_use(value)) value = operand(value, 0);
    Fold fold = {.result = value};
    fold.shift = take_constant(value, Fn::add, length);
    fold.scale = take_constant(value, Fn::mul, length);
    fold.norm = value;
    const auto* norm = value.node->op.as<op::Normalize>();
    if (!norm || norm->axes != Axes{value.rank() - 1} || value.shape().back() != length ||
        value.shape() != fold.result.shape() ||
        (fold.scale && !is_moderate(*constant_of(fold.scale), kLargestWeightScale)))
      return std::nullopt;
    const Value x = operand(value, 0);
    const bool suits = value.node->precision == precision && x.node->precision == precision &&
                       follows_product(x, kLongestPath) && may_round(x, precision, kLongestPath) &&
                       needs_no_pass(fold.result);
    return suits ? std::optional(fold) : std::nullopt;
  }

  // Steps down from `value = fn(inner, constant)`, if it is that.
  Value take_constant(Value& value, Fn fn, const Dim& length) const {
    return in_either_order(Value(value), fn, [&](Value inner, Value constant) {
      if (!is_row_constant(constant, length) || !has_one_use(inner)) return Value();
      value = inner;
      return constant;
    });
  }

  // Beside its product, it may go into one epilogue, as the shortcut after a norm does.
  bool needs_no_pass(Value result) const {
    const std::vector<const Node*>& users = users_.at(result);
    const auto is_pointwise = [](const Node* user) { return user && user->op.is<op::Pointwise>(); };
    return users.size() == 1 || (users.size() == 2 && std::ranges::any_of(users, is_pointwise));
  }

  bool follows_product(Value value, int depth) const {
    const Node& node = *value.node;
    if (is_dense_product(node)) return true;
    return depth > 0 && (is_view(node) || node.op.is<op::Pointwise, op::Concat>()) &&
           std::ranges::any_of(node.inputs, [&](Value input) {
             return has_one_use(input) && follows_product(input, depth - 1);
           });
  }

  // The norm's input is now stored in 16 bits. That loses nothing if its terms were stored so,
  // and no constant shifts them all alike.
  bool may_round(Value value, Precision precision, int depth) const {
    const Node& node = *value.node;
    if (const Tensor* constant = constant_of(value)) return !is_offset(*constant);
    if (node.precision != precision || depth == 0) return false;
    if (is_dense_product(node)) return true;
    if (!has_one_use(value)) return std::ranges::count(users_.at(value), nullptr) == 0;
    const auto may_round_input = [&](Value input) {
      return may_round(input, precision, depth - 1);
    };
    if (applies(value, Fn::mul)) {
      return static_cast<bool>(in_either_order(value, Fn::mul, [&](Value term, Value factor) {
        const Tensor* scale = constant_of(factor);
        return scale && is_moderate(*scale, kLargestInputScale) && may_round_input(term) ? term
                                                                                         : Value();
      }));
    }
    return (is_view(node) || node.op.is<op::Concat>() || applies(value, Fn::add)) &&
           std::ranges::all_of(node.inputs, may_round_input);
  }

  std::unordered_map<Value, std::vector<const Node*>> users_;  // null for an output
};

class Folder {
 public:
  Folder(const Graph& graph, const Matcher& matcher) : matcher_(matcher) {
    for (const auto& [product, fold] : matcher.folds) statistics_[fold.norm] = {};
    for (const auto& node : graph.nodes) {
      const size_t first_new = result_.nodes.size();
      add(*node);
      for (size_t i = first_new; i < result_.nodes.size(); ++i) {
        Node& made = *result_.nodes[i];
        if (made.sources.empty()) made.sources = node->sources;
      }
    }
    result_.requirements = graph.requirements;
    result_.inputs = graph.inputs;
    result_.outputs = graph.outputs;
    for (auto* ports : {&result_.inputs, &result_.outputs}) {
      for (Port& port : *ports) port.value = values_.at(port.value);
    }
    result_.remove_dead_nodes();
  }

  Graph take() { return std::move(result_); }

 private:
  struct Unbiased {
    Wire scaled, bias;
  };

  Wire now(Value value) { return builder_.wire(values_.at(value)); }

  // New nodes are FP32 unless they stand for an activation.
  static Wire like(const Node& original, Wire made) {
    made.node->precision = original.precision;
    return made;
  }

  void add(Node& node) {
    if (statistics_.contains(node.value())) {
      values_[node.value()] = normalize(node);
    } else if (const auto fold = matcher_.folds.find(&node); fold != matcher_.folds.end()) {
      values_[node.value()] = multiply(node, fold->second);
    } else if (const Value sum = merge_bias(node)) {
      values_[node.value()] = sum;
    } else {
      std::vector<Value> inputs;
      inputs.reserve(node.inputs.size());
      for (const Value& input : node.inputs) inputs.push_back(values_.at(input));
      Node& copy = result_.add_node(node.op, std::move(inputs), node.sources);
      copy.types = node.types;
      copy.precision = node.precision;
      for (int i = 0; i < std::ssize(node.types); ++i) values_[node.value(i)] = copy.value(i);
    }
  }

  Wire normalize(Node& node) {
    const auto& norm = *node.op.as<op::Normalize>();
    Wire x = now(node.inputs[0]);
    const Wire moments = builder_.add(op::ChunkMoments{chunk_for(x.shape()), norm.center}, {x});
    const auto statistic = [&](bool is_mean) {
      return builder_.add(op::RowStatistic{is_mean, norm.epsilon}, {moments});
    };
    if (norm.center) x = like(node, x - statistic(true));
    return like(node, x * (statistics_[node.value()] = statistic(false)));
  }

  Wire multiply(Node& node, const Fold& fold) {
    const Wire weights = now(node.inputs[1]);
    Shape column(weights.rank(), 1);
    column[weights.rank() - 2] = fold.norm.shape().back();
    const auto by_rows = [&](Value constant) { return builder_.reshape(now(constant), column); };
    Wire folded = fold.scale ? weights * by_rows(fold.scale) : weights;
    if (fold.norm.node->op.as<op::Normalize>()->center)
      folded = folded - builder_.mean(folded, {-2}, true);

    Shape shape = node.inputs[0].shape();
    const Wire x = builder_.reshape(now(operand(fold.norm, 0)), shape);
    x.node->precision = node.precision;
    shape.back() = 1;
    const Wire sums = like(node, builder_.add(node.op, {x, folded}));
    const Wire scaled = like(node, sums * builder_.reshape(statistics_.at(fold.norm), shape));
    for (const Value part : {fold.norm, fold.result}) {
      std::ranges::copy(part.node->sources, std::back_inserter(scaled.node->sources));
    }
    if (!fold.shift) return scaled;
    const Wire bias = builder_.reduce(Reduction::sum, weights * by_rows(fold.shift), {-2}, true);
    unbiased_[node.value()] = {scaled, bias};
    return like(node, scaled + bias);
  }

  // (scaled + bias) + constant -> scaled + (bias + constant)
  Value merge_bias(Node& node) {
    if (node.types.empty()) return {};
    return in_either_order(node.value(), Fn::add, [&](Value product, Value constant) -> Value {
      const auto found = unbiased_.find(product);
      if (found == unbiased_.end() || !matcher_.has_one_use(product) ||
          !is_row_constant(constant, product.shape().back()))
        return {};
      return like(node, found->second.scaled + (found->second.bias + now(constant)));
    });
  }

  const Matcher& matcher_;
  Graph result_;
  Builder builder_{result_};
  std::unordered_map<Value, Value> values_;      // the copy of each original
  std::unordered_map<Value, Value> statistics_;  // each folded norm's inverse deviation
  std::unordered_map<Value, Unbiased> unbiased_;
};

}  // namespace

std::optional<Graph> with_folded_norms(const Graph& graph) {
  // Lowering changes bodies in place, so two graphs cannot share them.
  const auto has_bodies = [](const auto& node) { return !node->op.bodies().empty(); };
  if (std::ranges::any_of(graph.nodes, has_bodies)) return std::nullopt;
  const Matcher matcher(graph);
  if (matcher.folds.empty()) return std::nullopt;
  return Folder(graph, matcher).take();
}

}  // namespace swage::lower
