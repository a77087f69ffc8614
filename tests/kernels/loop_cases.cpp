#include "base/fields.h"
#include "kernels/kernel_case.h"
#include "ops/check_index.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/normalize.h"
#include "ops/pad.h"
#include "ops/pool.h"
#include "ops/softmax.h"

namespace swage::testing {
namespace {

const Dim kRows = Dim::symbol("rows", {1, 6, 37});
const Dim kLength = Dim::symbol("length", {1, 100, 301});

// One output for each function from `first` to `last`.
void functions(CaseBuilder& b, DType dtype, Fn first, Fn last) {
  const Wire x = b.input({3, 50}, dtype);
  const Wire y = b.input({50}, dtype);
  for (Fn fn = first; fn <= last; fn = static_cast<Fn>(static_cast<int>(fn) + 1)) {
    b.output(arity(fn) == 1 ? b.unary(fn, x) : b.binary(fn, x, y));
  }
}

// GELU as exporters spell it, far into both tails, and two near misses.
void gelus(CaseBuilder& b) {
  const Wire x = b.input({9, 200}) * 12.0;
  b.output(x * (b.unary(Fn::erf, x / 1.41421356) + 1.0) * 0.5);
  b.output(x * 0.5 * (b.unary(Fn::erf, b.scalar_like(x, 0.70710678) * x) + 1.0));
  b.output(b.unary(Fn::erf, x * -0.5) + 1.0);
  b.output(b.unary(Fn::erf, b.scalar_like(x, 2) / x) + 1.0);
}

void casts(CaseBuilder& b) {
  const Wire x = b.input({3, 21}) * 100.0;
  for (const DType dtype :
       {DType::boolean, DType::u8, DType::i16, DType::u32, DType::i64, DType::bf16, DType::f64}) {
    b.output(b.cast(x, dtype));
  }
}

void views(CaseBuilder& b) {
  const Wire x = b.transpose(b.input({kRows, 7, 12}), {2, 0, 1});
  const Wire backwards = b.slice(b.reshape(x, {3, 4, kRows * 7}), 1, 3, 2, -2);
  b.output(backwards - b.cast(b.add(op::Iota{kRows * 7}, {}), DType::f32));
  b.output(b.broadcast(b.input({7, 1}), {2, 7, 3}));
}

void pads(CaseBuilder& b) {
  const Wire x = b.unary(Fn::exp, b.input({2, kRows, 16}));
  b.output(b.add(op::Pad{{0, 2, 8}, {1, 0, -3}}, {x, b.scalar_like(x, -1.5)}));
}

void pools(CaseBuilder& b, int64_t channels) {
  const Wire x = b.input({2, channels, 9, Dim::symbol("width", {4, 9, 40})}) - 3.0;
  const op::Window window = {{2, 1}, {1, 2}, {1, 0}, {2, 1}};
  b.output(b.add(op::Pool{Reduction::max, {3, 2}, window}, {x}));
  b.output(b.average_pool(x, {3, 2}, window, false));
  b.output(b.mean(x, {2, 3}, true));
}

void reductions(CaseBuilder& b, DType dtype) {
  const Wire x = b.input({kRows, 5, 104}, dtype);
  b.output(b.reduce(Reduction::sum, x, {2}, false));
  b.output(b.reduce(Reduction::max, x, {0}, false));
  b.output(b.reduce(Reduction::min, x, {0, 1, 2}, false));
  b.output(b.reduce(Reduction::product, x, {1}, false));
}

void softmaxes(CaseBuilder& b) {
  const Wire x = b.input({kRows, kLength, 8}) * 4.0;
  b.output(b.add(op::Softmax{2}, {x}));
  b.output(b.add(op::Softmax{1, true}, {x}));
  b.output(b.add(op::Softmax{1}, {b.input({3, 1000})}) * 100.0);
}

void norms(CaseBuilder& b) {
  const Wire x = b.input({kRows, 6, 104}) + 3.0;
  b.output(b.add(op::Normalize{{2}, 1e-5}, {x}) * b.weights({104}));
  b.output(b.add(op::Normalize{{0, 2}, 1e-3, false}, {x}));
}

void gathers(CaseBuilder& b) {
  const Wire rows = b.add(op::CheckIndex{11}, {b.input({kRows, 1}, DType::i64)});
  b.output(b.add(op::Gather{{0}}, {b.weights({11, 40}), rows}) * 8.0);
  // These indices leave their axes, and are clamped.
  const Wire data = b.swap_axes(b.unary(Fn::exp, b.input({4, 3, 5})), 0, 2);
  const Wire first = b.input({7, 1, 9}, DType::i64);
  b.output(b.add(op::Gather{{0, 2}}, {data, first, b.input({1, 3, 9}, DType::i64)}));
}

// log of a negative number is NaN, which each of these must pass on.
void nans(CaseBuilder& b) {
  const Wire x = b.unary(Fn::log, b.input({1, 8, 6, 6}) + 2.0);
  b.output(b.relu(b.conv(x, {8, 8, 1, 1}, square_window(2, 1, 0))));
  b.output(b.add(op::Pool{Reduction::max, {2, 2}, square_window(2, 2, 0)}, {x}));
  b.output(b.reduce(Reduction::min, x, {3}, false));
}

}  // namespace

std::vector<KernelCase> loop_cases() {
  std::vector<KernelCase> cases;
  const auto exact = [&](const std::string& name, std::function<void(CaseBuilder&)> define) {
    cases.push_back({name, std::move(define), Precision::fp32});
  };
  const auto in_both_precisions = [&](const std::string& name,
                                      const std::function<void(CaseBuilder&)>& define) {
    exact(name + "_fp32", define);
    cases.push_back({name + "_fp16", define, Precision::fp16, true});
  };
  for (const DType dtype :
       {DType::f32, DType::f64, DType::i8, DType::u16, DType::i64, DType::u64}) {
    const std::string type = to_text(dtype);
    exact("arithmetic_" + type, [=](CaseBuilder& b) { functions(b, dtype, Fn::neg, Fn::pow); });
    exact("comparisons_" + type,
          [=](CaseBuilder& b) { functions(b, dtype, Fn::min, Fn::less_equal); });
    exact("special_" + type, [=](CaseBuilder& b) {
      is_float(dtype) ? functions(b, dtype, Fn::floor, Fn::sigmoid)
                      : functions(b, dtype, Fn::bit_not, Fn::shift_right);
    });
    exact("reductions_" + type, [=](CaseBuilder& b) { reductions(b, dtype); });
  }
  exact("logic", [](CaseBuilder& b) { functions(b, DType::boolean, Fn::bit_not, Fn::bit_xor); });
  exact("casts", casts);
  in_both_precisions("gelus", gelus);
  in_both_precisions("views", views);
  in_both_precisions("pads", pads);
  in_both_precisions("softmaxes", softmaxes);
  in_both_precisions("nans", nans);
  in_both_precisions("norms", norms);
  in_both_precisions("gathers", gathers);
  for (const int64_t channels : {3, 64, 100}) {
    in_both_precisions("pools_" + std::to_string(channels),
                       [=](CaseBuilder& b) { pools(b, channels); });
  }
  return cases;
}

}  // namespace swage::testing
