#include <cmath>
#include <limits>

#include "kernels/kernel_case.h"
#include "ops/softmax.h"

namespace swage::testing {
namespace {

const Dim kBatch = Dim::symbol("batch", {1, 2, 3});
const Dim kLength = Dim::symbol("length", {1, 70, 131});

enum class Mask : uint8_t { none, keys, selected_keys, causal, bias, whole_rows };

struct AttentionShape {
  const char* name;
  Dim batch, queries, keys;
  int64_t head_size, value_size;
  Mask mask;
};

Wire masked(CaseBuilder& b, Wire scores, Mask mask) {
  const Shape shape = scores.shape();
  const Wire never = b.scalar_like(scores, -std::numeric_limits<double>::infinity());
  switch (mask) {
    case Mask::none: return scores;
    case Mask::keys: {
      const Wire kept = b.input({shape[0], 1, 1, shape[3]}, DType::boolean);
      return scores + (1 - b.cast(kept, DType::f32)) * std::numeric_limits<float>::lowest();
    }
    case Mask::selected_keys:
      return b.select(b.input({shape[0], 1, 1, shape[3]}, DType::boolean), scores,
                      b.scalar_like(scores, -1e4));
    case Mask::causal:
      return b.select(b.less(b.positions(shape, 2), b.positions(shape, 3)), never, scores);
    case Mask::bias: return b.unary(Fn::tanh, scores) + b.input({1, shape[1], shape[2], shape[3]});
    default: return b.select(b.input({shape[0], 1, shape[2], 1}, DType::boolean), scores, never);
  }
}

void attention(CaseBuilder& b, const AttentionShape& shape) {
  constexpr int64_t kHeads = 3;
  const auto heads = [&](const Dim& length, int64_t size) {
    return b.swap_axes(b.input({shape.batch, length, kHeads, size}), 1, 2);
  };
  const Wire queries = heads(shape.queries, shape.head_size) / std::sqrt(shape.head_size);
  const Wire scores = b.matmul(queries, b.swap_axes(heads(shape.keys, shape.head_size), 2, 3));
  Wire weights = b.add(op::Softmax{3}, {masked(b, scores, shape.mask)});
  if (shape.mask == Mask::whole_rows)
    weights = b.select(b.equal(weights, weights), weights, b.scalar_like(weights, 0));
  const Wire result = b.swap_axes(b.matmul(weights, heads(shape.keys, shape.value_size)), 1, 2);
  b.output(b.reshape(result, {shape.batch, shape.queries, kHeads * shape.value_size}));
}

void self_attention(CaseBuilder& b) {
  const Wire x = b.input({kBatch, kLength, 48});
  const auto project = [&] {
    const Wire y = b.matmul(x, b.swap_axes(b.weights({64, 48}), 0, 1)) + b.weights({64});
    return b.swap_axes(b.reshape(y, {kBatch, kLength, 2, 32}), 1, 2);
  };
  const Wire queries = project() * 0.42;
  const Wire scores = b.matmul(queries, b.swap_axes(project(), 2, 3) * 0.42);
  const Wire weights = b.add(op::Softmax{3}, {scores});
  b.output(b.matmul(weights, project()));
}

}  // namespace

std::vector<KernelCase> attention_cases() {
  std::vector<KernelCase> cases;
  for (const AttentionShape& shape :
       std::vector<AttentionShape>{{"plain", 2, 197, 197, 64, 64, Mask::none},
                                   {"masked_keys", kBatch, kLength, kLength, 32, 32, Mask::keys},
                                   {"selected_keys", 2, 70, 203, 64, 64, Mask::selected_keys},
                                   {"causal", 1, 150, 150, 36, 36, Mask::causal},
                                   {"biased", 2, 49, 21, 7, 5, Mask::bias},
                                   {"masked_rows", 2, 20, 66, 128, 40, Mask::whole_rows},
                                   {"wide_values", 1, 300, 520, 48, 128, Mask::keys},
                                   {"many_turns", 1, 530, 100, 80, 64, Mask::causal},
                                   {"one_query", 2, 1, 300, 256, 256, Mask::none}}) {
    const bool suits_wgmma = shape.head_size % 8 == 0 && shape.head_size <= 128;
    cases.push_back({shape.name, [shape](CaseBuilder& b) { attention(b, shape); }, Precision::fp16,
                     true, suits_wgmma ? "attention-wgmma" : "attention"});
  }
  cases.push_back({"projected", self_attention, Precision::fp16, true, "attention"});
  cases.push_back({"projected_bf16", self_attention, Precision::bf16, false, "attention"});
  return cases;
}

}  // namespace swage::testing
