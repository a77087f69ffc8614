#pragma once

#include <deque>

#include "swage/plugin.h"
#include "tensorrt/conversions.h"

namespace swage::tensorrt {

// The formulas of one shape rule. A plugin's methods may not throw, so faults wait for `sizes_of`.
class FormulaBuilder final : public IExprBuilder {
 public:
  const IDimensionExpr* constant(int64_t value) override { return keep(value); }
  const IDimensionExpr* operation(DimensionOperation operation, const IDimensionExpr& a,
                                  const IDimensionExpr& b) override;
  const IDimensionExpr* declareSizeTensor(int32_t output, const IDimensionExpr& usual,
                                          const IDimensionExpr& most) override;

  std::vector<DimsExprs> exprs_of(const std::vector<PluginType>& types);
  std::vector<Size> sizes_of(const DimsExprs& shape) const;

 private:
  const IDimensionExpr* keep(const Size& size);

  std::deque<IDimensionExpr> made_;
  bool depends_on_data_ = false;
};

// The types to offer a plugin for its inputs, in turn: as they are, and then narrower or wider.
std::vector<std::vector<DType>> type_offers(const std::vector<PluginType>& inputs);
[[noreturn]] void throw_no_types_fit();

// Throws unless a plugin's method returned 0.
void expect_success(int32_t status, const char* method);

// A TensorRT plugin cannot be told that its addresses are the host's.
void expect_device_for_plugin(const PluginCall& call);

}  // namespace swage::tensorrt
