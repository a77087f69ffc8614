#include "ops/input.h"

#include "base/check.h"
#include "ir/define_op.h"
#include "ops/checks.h"

namespace swage {
namespace op {

Types Input::infer(Inference& in) const {
  in.expect_count(0);
  require_extents(in, shape);
  return {{dtype, shape}};
}

// Whoever runs a graph supplies its inputs.
void Input::evaluate(const Evaluation&) const { SWAGE_UNREACHABLE(); }

}  // namespace op

template const OpTable& op_table<op::Input>();

}  // namespace swage
