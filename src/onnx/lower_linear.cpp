// Matrix products.

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "onnx/operators.h"

namespace swage::onnx {
namespace {

// Before this opset, Gemm's first operand is a matrix too.
constexpr int64_t kBatchedGemmOpset = 29;

Value matmul(Call& call) { return call.builder().matmul(call.input(0), call.input(1)); }

Wire gemm_operand(const Call& call, int index, std::string_view transposed) {
  const Wire x = call.input(index);
  const bool takes_any_rank = index == 0 && call.opset() >= kBatchedGemmOpset;
  if (x.rank() != 2 && !takes_any_rank) {
    throw_invalid(
        fmt::format("its input {} is {}, but must be a matrix", index, to_string(x.type())));
  }
  return call.flag(transposed) && x.rank() > 1 ? call.builder().swap_axes(x, -1, -2) : x;
}

Wire scaled(Wire x, double factor) { return factor == 1 ? x : x * factor; }

Value gemm(Call& call) {
  Builder& b = call.builder();
  const Wire left = gemm_operand(call, 0, "transA");
  const Wire product = b.matmul(left, gemm_operand(call, 1, "transB"));
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  // Integers can hold no fractional factor.
  const bool is_whole = alpha == std::trunc(alpha) && beta == std::trunc(beta);
  const DType dtype = is_float(product.dtype()) || is_whole ? product.dtype() : DType::f64;
  Wire result = scaled(b.cast(product, dtype), alpha);
  if (call.has_input(2) && beta != 0) {
    result = result + scaled(b.cast(call.input(2), dtype), beta);
    if (result.rank() != product.rank()) throw_invalid("its addend has more axes than the product");
    for (int axis = 0; axis < result.rank(); ++axis) {
      b.require_equal(result.shape()[axis], product.shape()[axis],
                      "the extents of the addend and the product");
    }
  }
  return b.cast(result, product.dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Gemm", 7, gemm},
    {"MatMul", 1, matmul},
});

}  // namespace

std::span<const Operator> linear_operators() { return kOperators; }

}  // namespace swage::onnx
