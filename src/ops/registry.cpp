// The one list of primitives.

#include <array>

#include "base/scanner.h"
#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/conv.h"
#include "ops/input.h"
#include "ops/iota.h"
#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/pointwise.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/size_list.h"
#include "ops/slice.h"
#include "ops/softmax.h"
#include "ops/transpose.h"

namespace swage {
namespace {

template <class... T>
auto tables_of() {
  return std::array{&op_table<T>()...};
}

}  // namespace

void read_text(Scanner& in, Op& op) {
  static const auto kTables =
      tables_of<op::Broadcast, op::Cast, op::Concat, op::Constant, op::Conv, op::Input, op::Iota,
                op::MatMul, op::Pad, op::Pointwise, op::Pool, op::Reduce, op::Reshape, op::SizeList,
                op::Slice, op::Softmax, op::Transpose>();
  const std::string name = in.word();
  for (const OpTable* table : kTables) {
    if (table->name != name) continue;
    op = Op(*table, table->read(in));
    return;
  }
  if (name != Op().name()) in.fail("there is no primitive named '" + name + "'");
  op = Op();
}

}  // namespace swage
