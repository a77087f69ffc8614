#include "tensorrt/plugin_shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>

namespace nvinfer1 {

bool IDimensionExpr::isConstant() const { return size_->is_constant(); }

int64_t IDimensionExpr::value() const {
  return isConstant() ? size_->min() : std::numeric_limits<int32_t>::min();
}

}  // namespace nvinfer1

namespace swage::tensorrt {

const IDimensionExpr* FormulaBuilder::operation(DimensionOperation operation,
                                                const IDimensionExpr& a, const IDimensionExpr& b) {
  const Size& x = a.size();
  const Size& y = b.size();
  const auto is_positive = [](const Size& gap) { return min(max(gap, Size(0)), Size(1)); };
  const bool divides =
      operation == DimensionOperation::kFLOOR_DIV || operation == DimensionOperation::kCEIL_DIV;
  if (divides && y.is_constant() && y.min() == 0) return nullptr;
  switch (operation) {
    case DimensionOperation::kSUM: return keep(x + y);
    case DimensionOperation::kPROD: return keep(x * y);
    case DimensionOperation::kMAX: return keep(max(x, y));
    case DimensionOperation::kMIN: return keep(min(x, y));
    case DimensionOperation::kSUB: return keep(x - y);
    case DimensionOperation::kEQUAL: return keep(Size(1) - is_positive(x - y) - is_positive(y - x));
    case DimensionOperation::kLESS: return keep(is_positive(y - x));
    case DimensionOperation::kFLOOR_DIV: return keep(floor_div(x, y));
    case DimensionOperation::kCEIL_DIV: return keep(ceil_div(x, y));
  }
  return nullptr;
}

const IDimensionExpr* FormulaBuilder::declareSizeTensor(int32_t, const IDimensionExpr&,
                                                        const IDimensionExpr& most) {
  depends_on_data_ = true;
  return &most;
}

std::vector<DimsExprs> FormulaBuilder::exprs_of(const std::vector<PluginType>& types) {
  std::vector<DimsExprs> all;
  for (const PluginType& type : types) {
    DimsExprs& exprs =
        all.emplace_back(DimsExprs{to_dims(std::vector<int64_t>(type.shape.size())).nbDims, {}});
    std::ranges::transform(type.shape, exprs.d, [&](const Size& size) { return keep(size); });
  }
  return all;
}

std::vector<Size> FormulaBuilder::sizes_of(const DimsExprs& shape) const {
  if (depends_on_data_)
    throw_unsupported("a plugin whose output shapes depend on data",
                      "give outputs of the largest size, and a count");
  if (shape.nbDims < 0 || shape.nbDims > Dims64::MAX_DIMS ||
      std::count(shape.d, shape.d + shape.nbDims, nullptr) > 0) {
    throw_bad("the plugin gave no valid shape for an output",
              "check that it can take these inputs");
  }
  std::vector<Size> sizes;
  for (const IDimensionExpr* expr : std::span(shape.d, shape.nbDims)) sizes.push_back(expr->size());
  return sizes;
}

const IDimensionExpr* FormulaBuilder::keep(const Size& size) {
  return &made_.emplace_back(std::make_shared<const Size>(size));
}

std::vector<std::vector<DType>> type_offers(const std::vector<PluginType>& inputs) {
  std::vector<std::vector<DType>> offers;
  for (const std::optional<DType> reals : {std::optional<DType>(), {DType::f32}, {DType::f16}}) {
    for (const bool narrows_integers : {false, true}) {
      std::vector<DType>& offer = offers.emplace_back();
      for (const PluginType& input : inputs) {
        const DType nearest = to_dtype(nearest_type(input.dtype, narrows_integers ? 8 : 10));
        offer.push_back(is_float(nearest) ? reals.value_or(nearest) : nearest);
      }
    }
  }
  return offers;
}

void throw_no_types_fit() {
  throw_bad(
      "the plugin takes its inputs neither as they are, nor as FP32, nor as FP16, in the linear "
      "format",
      "let it support TensorFormat::kLINEAR for one of those");
}

void expect_success(int32_t status, const char* method) {
  if (status != 0)
    throw_bad(fmt::format("the plugin's {} returned {}", method, status),
              "see what the plugin logged");
}

void expect_device_for_plugin(const PluginCall& call) {
  if (call.on_gpu || !has_gpu() || text_or_empty(std::getenv("SWAGE_DEVICE")) == "cpu") return;
  throw_bad("a TensorRT plugin would get host addresses, although there is a GPU",
            "run it on the GPU, or set SWAGE_DEVICE=cpu if it computes on the host");
}

}  // namespace swage::tensorrt
