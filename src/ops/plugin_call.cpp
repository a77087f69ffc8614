#include "ops/plugin_call.h"

#include "base/plugin_registry.h"
#include "ir/define_op.h"
#include "ops/checks.h"

namespace swage {
namespace op {
namespace {

std::vector<PluginTensor> views_of(std::span<const Tensor> tensors) {
  std::vector<PluginTensor> views;
  for (const Tensor& tensor : tensors)
    views.push_back({tensor.dtype(), tensor.shape(), const_cast<void*>(tensor.data())});
  return views;
}

}  // namespace

Types CallPlugin::infer(Inference& in) const {
  in.expect_count(static_cast<int>(use.inputs.size()));
  Types types;
  for (const auto& [dtype, shape] : use.outputs) {
    require_extents(in, shape);
    types.push_back({dtype, shape});
  }
  return types;
}

void CallPlugin::evaluate(const Evaluation& run) const {
  Tensor workspace(DType::u8, {use.workspace_bytes.evaluate(run.sizes)});
  restore_plugin(use.key, use.state)
      ->enqueue({views_of(run.inputs), views_of(run.outputs), workspace.data()});
}

}  // namespace op

template const OpTable& op_table<op::CallPlugin>();

}  // namespace swage
