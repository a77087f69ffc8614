// The Builder's methods for coordinates, indices and sizes that come from data.

#include <fmt/core.h>

#include "ir/builder.h"
#include "ops/check_index.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/pad.h"
#include "ops/read_sizes.h"
#include "swage/error.h"

namespace swage {
namespace {

Wire as_index(Builder& b, Value index) {
  if (is_integer(index.dtype())) return b.cast(index, DType::i64);
  throw InputError({.cause = fmt::format("an index or size is {}, but must be an integer",
                                         to_string(index.type())),
                    .cure = "cast it to i64"});
}

}  // namespace

Wire Builder::iota(const Dim& count) { return add(op::Iota{count}, {}); }

Wire Builder::positions(const Shape& shape, int64_t axis) {
  const int at = checked_axis(axis, static_cast<int>(shape.size()));
  Shape line(shape.size(), 1);
  line[at] = shape[at];
  return reshape(iota(shape[at]), std::move(line));
}

Symbol Builder::new_symbol(std::string_view name, Range range) {
  const std::string stem = fmt::format("{} of {}", name, source_);
  const int uses = ++(*size_names_)[stem];
  return {uses == 1 ? stem : fmt::format("{} ({})", stem, uses), range};
}

Dim Builder::read_size(Value value, std::string_view name, Range range) {
  const Symbol symbol = new_symbol(name, range);
  const Wire vector = reshape(as_index(*this, value), {1});
  graph_.add_node(op::ReadSizes{{symbol}}, {vector}, {source_});
  return symbol.dim();
}

Wire Builder::pad(Value x, std::vector<Dim> before, std::vector<Dim> after, Value fill) {
  const std::vector<Dim> none(x.rank());
  if (before == none && after == none) return wire(x);
  return add(op::Pad{std::move(before), std::move(after)}, {x, fill});
}

Wire Builder::gather(Value data, const Ints& axes, const std::vector<Value>& indices) {
  op::Gather gather;
  for (const int64_t axis : axes) gather.axes.push_back(checked_axis(axis, data.rank()));
  std::vector<Value> inputs = {data};
  for (const Value& index : indices) {
    inputs.push_back(with_rank(as_index(*this, index), data.rank()));
  }
  return add(std::move(gather), std::move(inputs));
}

Wire Builder::take(Value data, int64_t axis, Value indices) {
  const int at = checked_axis(axis, data.rank());
  if (indices.rank() == 0) return squeeze(gather(data, {at}, {indices}), {at});
  const Wire spread = unsqueeze(data, axis_range(at + 1, at + indices.rank()));
  const Wire placed = unsqueeze(indices, axis_range(indices.rank(), spread.rank() - at));
  return gather(spread, {at}, {placed});
}

Wire Builder::checked_index(Value index, const Dim& extent) {
  return add(op::CheckIndex{extent}, {as_index(*this, index)});
}

}  // namespace swage
