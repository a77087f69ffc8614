#include "onnx/gate_activations.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "onnx/formula.h"

namespace swage::onnx {
namespace {

struct Known {
  std::string_view name;
  Wire (*function)(Wire x, double alpha, double beta);

  // The defaults of the parameters that it takes.
  std::optional<double> alpha = {}, beta = {};
};

Wire apply(Fn fn, Wire x) { return x.builder->unary(fn, x); }

Wire if_negative(Wire x, Value replacement) {
  Builder& b = *x.builder;
  return b.select(b.less(x, b.scalar_like(x, 0)), replacement, x);
}

Wire thresholded_relu(Wire x, double alpha, double) {
  return where(x.builder->greater(x, x.builder->scalar_like(x, alpha)), x, 0);
}

Wire softplus(Wire x, double, double) {
  const Wire positive = x.builder->relu(x);
  return positive + apply(Fn::log1p, apply(Fn::exp, -apply(Fn::abs, x)));
}

constexpr auto kKnown = std::to_array<Known>({
    {"Relu", [](Wire x, double, double) { return x.builder->relu(x); }},
    {"Tanh", [](Wire x, double, double) { return apply(Fn::tanh, x); }},
    {"Sigmoid", [](Wire x, double, double) { return apply(Fn::sigmoid, x); }},
    {"Affine", [](Wire x, double alpha, double beta) { return x * alpha + beta; }, 1, 0},
    {"LeakyRelu", [](Wire x, double alpha, double) { return if_negative(x, x * alpha); }, 0.01},
    {"ThresholdedRelu", thresholded_relu, 1},
    {"ScaledTanh",
     [](Wire x, double alpha, double beta) { return apply(Fn::tanh, x * beta) * alpha; }, 1, 1},
    {"HardSigmoid",
     [](Wire x, double alpha, double beta) { return x.builder->clip(x * alpha + beta, 0, 1); }, 0.2,
     0.5},
    {"Elu",
     [](Wire x, double alpha, double) { return if_negative(x, apply(Fn::expm1, x) * alpha); }, 1},
    {"Softsign", [](Wire x, double, double) { return x / (apply(Fn::abs, x) + 1); }},
    {"Softplus", softplus},
});

const Known& find_known(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::string all;
  for (const Known& known : kKnown) {
    if (std::ranges::equal(known.name, name, {}, lower, lower)) return known;
    all += fmt::format("{}{}", all.empty() ? "" : ", ", known.name);
  }
  throw_invalid(fmt::format("it names the activation '{}', but must use one of {}", name, all));
}

// Only the functions that take a parameter use up an entry of its list.
class Parameters {
 public:
  Parameters(const NodeView& node, std::string_view name) {
    if (node.has(name)) values_ = node.reals(name);
  }

  double take(std::optional<double> fallback) {
    if (!fallback) return 0;
    return used_ < values_.size() ? values_[used_++] : *fallback;
  }

 private:
  std::vector<float> values_;
  size_t used_ = 0;
};

}  // namespace

Wire is_forward(Builder& b) { return b.cast(b.sizes({2, 1, 1}, {1, 0}), DType::boolean); }

GateActivations::GateActivations(const NodeView& node, int directions, const Names& defaults)
    : roles_(defaults.size()) {
  Names names = node.has("activations") ? node.texts("activations") : defaults;
  const size_t count = roles_ * directions;
  // RNN's default names two, whatever the direction, and exporters write it out.
  if (roles_ == 1 && names.size() == 2) names.resize(count);
  if (node.has("activations") && names.size() != count) {
    throw_invalid(fmt::format("it names {} activations, but takes {}", names.size(), count));
  }
  Parameters alphas(node, "activation_alpha");
  Parameters betas(node, "activation_beta");
  for (const std::string_view name : names) {
    const Known& known = find_known(name);
    activations_.push_back({known.function, alphas.take(known.alpha), betas.take(known.beta)});
  }
  if (node.has("clip")) clip_ = node.real("clip");
}

Wire GateActivations::unclipped(int role, Wire x) const {
  const Activation& first = activations_[role];
  const Activation& last = activations_[activations_.size() - roles_ + role];
  const Wire result = first(x);
  if (first == last) return result;
  const Wire backwards = last(x);
  return x.builder->select(is_forward(*x.builder), result, backwards);
}

Wire GateActivations::gate(int role, Wire x) const {
  return unclipped(role, clip_ ? x.builder->clip(x, -*clip_, *clip_) : x);
}

}  // namespace swage::onnx
