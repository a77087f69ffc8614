// Matrix products and determinants.

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "onnx/formula.h"
#include "onnx/operators.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

// Before this opset, Gemm's first operand is a matrix too.
constexpr int64_t kBatchedGemmOpset = 29;

// Each row of a matrix costs a few kernels.
constexpr int64_t kLargestDeterminant = 32;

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

// Multiplies by every group's matrix, which takes less memory than a copy of one for each choice.
Value grouped_matmul(Call& call) {
  Builder& b = call.builder();
  const Wire weights = input_of_rank(call, 1, 3);
  Wire all = b.matmul(input_of_rank(call, 0, 2),
                      call.flag("transB") ? b.swap_axes(weights, 1, 2) : weights);
  if (call.has_input(3)) all = all + b.unsqueeze(input_of_rank(call, 3, 2), {1});
  const Wire groups = b.unsqueeze(b.cast(input_of_rank(call, 2, 2), DType::i64), {2});
  return b.gather(b.swap_axes(all, 0, 1), {1}, {b.checked_index(groups, weights.shape()[0])});
}

// One step of Gaussian elimination with partial pivoting on [batch, n, n]. Gives the smaller
// matrices that remain, and multiplies `determinant` by the signed pivots.
Wire eliminate_column(Wire matrices, Wire& determinant) {
  Builder& b = *matrices.builder;
  const Dim rest = matrices.shape()[1] - 1;
  const Wire sizes = b.unary(Fn::abs, b.slice(matrices, 2, 0, 1));
  const Wire is_largest = b.equal(sizes, b.reduce(Reduction::max, sizes, {1}, true));
  const Wire chosen =
      b.reduce(Reduction::max, where(is_largest, positions_along(b, rest + 1, 1, 3), 0), {1}, true);
  const Wire pivot_row = b.gather(matrices, {1}, {chosen});
  const Wire pivot = b.slice(pivot_row, 2, 0, 1);
  determinant = determinant * b.select(b.cast(chosen, DType::boolean), -pivot, pivot);
  // The first row takes the place of the chosen one.
  const Wire row = positions_along(b, rest, 1, 3) + 1;
  const Wire others =
      b.gather(matrices, {1}, {where(b.cast(row - chosen, DType::boolean), row, 0)});
  const Wire factors = b.slice(others, 2, 0, 1) / one_for_zero(pivot);
  return b.slice(others, 2, 1, rest) - factors * b.slice(pivot_row, 2, 1, rest);
}

Value det(Call& call) {
  Builder& b = call.builder();
  const Wire x = call.input(0);
  const Dim& order = x.shape()[checked_axis(-2, x.rank())];
  b.require_equal(order, x.shape().back(), "the numbers of rows and of columns");
  if (!order.is_constant() || order.constant() > kLargestDeterminant) {
    throw UnsupportedError({.cause = fmt::format("its matrices have {} rows", order.str()),
                            .cure = fmt::format("give it matrices of a fixed size, up to {} rows",
                                                kLargestDeterminant)});
  }
  const Shape batch(x.shape().begin(), x.shape().end() - 2);
  Wire matrices = b.cast(b.reshape(x, {product(batch), order, order}), DType::f64);
  Wire determinant = b.broadcast(b.scalar(DType::f64, 1), {product(batch), 1, 1});
  while (matrices.shape()[1].constant() > 1) matrices = eliminate_column(matrices, determinant);
  if (order != 0) determinant = determinant * matrices;
  return b.cast(b.reshape(determinant, batch), x.dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Det", 11, det, "Matrices of a fixed size, up to 32 rows."},
    {"Gemm", 7, gemm},
    {"GroupedMatMul", 29, grouped_matmul, "Computes the product with every group."},
    {"MatMul", 1, matmul},
});

}  // namespace

std::span<const Operator> linear_operators() { return kOperators; }

}  // namespace swage::onnx
