#include "layer/layer.h"

#include <algorithm>

#include "base/check.h"
#include "base/fields.h"

namespace swage {

Dim View::address(std::span<const Dim> coordinates) const {
  SWAGE_ASSERT(coordinates.size() == strides.size());
  Dim sum = offset;
  for (size_t axis = 0; axis < strides.size(); ++axis) sum += coordinates[axis] * strides[axis];
  return sum;
}

Dim View::broadcast_address(std::vector<Dim> coordinates) const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == 1) coordinates[axis] = 0;
  }
  return address(coordinates);
}

std::string print_layer(const Layer& layer) { return to_text(layer); }

Layer parse_layer(std::string_view text) { return from_text<Layer>(text); }

std::vector<Dim> coordinates_of(const Shape& shape, int first) {
  std::vector<Dim> coordinates;
  coordinates.reserve(shape.size());
  for (const Dim& extent : shape) coordinates.push_back(Dim::coordinate(first++, extent));
  return coordinates;
}

Dim at_coordinates(const Dim& index, std::span<const Dim> coordinates) {
  return index.substitute([&](const Atom& atom) -> std::optional<Dim> {
    if (atom.kind != Atom::Kind::coordinate) return std::nullopt;
    SWAGE_ASSERT(atom.loop < std::ssize(coordinates));
    return coordinates[atom.loop];
  });
}

std::optional<View> as_view(int buffer, const Dim& index, const Shape& shape) {
  View view = {buffer, index.constant_term(), shape, std::vector<Dim>(shape.size())};
  for (Dim::Term term : index.terms()) {
    int uses = 0;
    Dim::from_terms({term}).for_each_leaf(
        [&](const Atom& atom) { uses += atom.kind == Atom::Kind::coordinate ? 1 : 0; });
    if (uses == 0) {
      view.offset += Dim::from_terms({term});
      continue;
    }
    const auto coordinate = std::ranges::find(term.factors, Atom::Kind::coordinate, &Atom::kind);
    if (uses > 1 || coordinate == term.factors.end()) return std::nullopt;
    const int axis = (*coordinate)->loop;
    if (axis >= view.rank()) return std::nullopt;
    term.factors.erase(coordinate);
    view.strides[axis] += Dim::from_terms({term});
  }
  return view;
}

}  // namespace swage
