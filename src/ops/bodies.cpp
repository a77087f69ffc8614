#include "ops/bodies.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/checks.h"

namespace swage::op {

void expect_body(const Graph* body, const Inference& in, int first) {
  if (body == nullptr) reject("it lacks a body", "write one after its operands");
  in.expect_count(first + static_cast<int>(body->inputs.size()));
}

void expect_fit(const TensorType& pattern, const TensorType& actual,
                const std::vector<Symbol>& free, std::string_view what) {
  const auto fits = [&](const Dim& wanted, const Dim& extent) {
    return wanted == extent ||
           (!wanted.is_constant() && std::ranges::find(free, wanted, &Symbol::dim) != free.end());
  };
  if (pattern.dtype == actual.dtype && std::ranges::equal(pattern.shape, actual.shape, fits))
    return;
  reject(fmt::format("{} is {}, but must be {}", what, to_string(actual), to_string(pattern)),
         "make the node and its body agree");
}

void bind_extents(const Shape& pattern, const Tensor& tensor, const std::vector<Symbol>& free,
                  Sizes& sizes) {
  for (size_t axis = 0; axis < pattern.size(); ++axis) {
    const auto symbol = std::ranges::find(free, pattern[axis], &Symbol::dim);
    if (symbol != free.end()) symbol->set(sizes, tensor.shape()[axis]);
  }
}

bool uses_inner_size(const Dim& dim, const Graph& body) {
  return !dim.is_constant() && std::ranges::any_of(body.nodes, [&](const auto& node) {
    return uses_any(dim, node->op.defined_sizes());
  });
}

bool uses_any(const Dim& dim, const std::vector<Symbol>& symbols) {
  bool found = false;
  dim.for_each_leaf([&](const Atom& leaf) {
    found = found || std::ranges::find(symbols, leaf.name, &Symbol::name) != symbols.end();
  });
  return found;
}

}  // namespace swage::op
