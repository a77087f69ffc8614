#include "layer/symbols.h"

#include <algorithm>

#include "base/fields.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace swage {
namespace {

using Visit = std::function<void(const Dim&)>;

template <class T>
void walk(const T& value, const Visit& visit) {
  if constexpr (std::is_same_v<T, Dim>) {
    visit(value);
  } else if constexpr (std::is_same_v<T, Op>) {
    if (const auto* conv = value.template as<op::Conv>()) walk(*conv, visit);
    if (const auto* pool = value.template as<op::Pool>()) walk(*pool, visit);
  } else if constexpr (HasFields<T>) {
    T::fields(value, [&](const char*, const auto& field) { walk(field, visit); });
  } else if constexpr (requires { value.has_value(); }) {
    if (value) walk(*value, visit);
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& element : value) walk(element, visit);
  }
}

}  // namespace

void for_each_dim(const Layer& layer, const Visit& visit) { walk(layer, visit); }

std::map<std::string, Range> symbols_of(const Layer& layer) {
  std::map<std::string, Range> symbols;
  for_each_dim(layer, [&](const Dim& dim) {
    dim.for_each_leaf([&](const Atom& atom) {
      if (atom.kind == Atom::Kind::symbol) symbols[atom.name] = atom.range;
    });
  });
  return symbols;
}

Dim has_elements(const Shape& shape) { return min(max(product(shape), 0), 1); }

bool has_8_bit_buffer(const Layer& layer) {
  return std::ranges::any_of(layer.buffers,
                             [](const BufferUse& use) { return is_8_bit(use.dtype); });
}

}  // namespace swage
