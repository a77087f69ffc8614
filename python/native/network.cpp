#include "swage/network.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "arrays.h"
#include "bindings.h"

namespace nb = nanobind;

namespace swage::python {
namespace {

using Ints = std::vector<int64_t>;
using Extents = std::vector<std::variant<int64_t, std::string>>;
using AttributeRow = std::variant<Ints, std::vector<float>, std::string, TypedArray>;

std::vector<Extent> to_extents(const Extents& given) {
  std::vector<Extent> extents;
  for (const auto& extent : given)
    std::visit([&](const auto& each) { extents.emplace_back(each); }, extent);
  return extents;
}

Tensor copy_of(const TypedArray& array) {
  const Tensor borrowed = borrow_array(array);
  Tensor copy(borrowed.dtype(), borrowed.shape());
  if (copy.size() > 0) std::memcpy(copy.data(), borrowed.data(), copy.byte_size());
  return copy;
}

std::vector<LayerRef> add_operator(Network& network, const std::string& op_type,
                                   const std::vector<std::optional<LayerRef>>& given,
                                   const std::map<std::string, AttributeRow>& rows, int outputs) {
  std::vector<LayerRef> inputs;
  for (const std::optional<LayerRef>& input : given) inputs.push_back(input.value_or(LayerRef()));
  Attributes attributes;
  for (const auto& row : rows) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, TypedArray>) {
            attributes.emplace(row.first, copy_of(value));
          } else {
            attributes.emplace(row.first, value);
          }
        },
        row.second);
  }
  return network.op(op_type, inputs, attributes, outputs);
}

nb::tuple describe(const Network& network, LayerRef layer) {
  const Declaration declared = network.declaration(layer);
  Extents shape;
  for (const Extent& extent : declared.shape) {
    if (extent.name.empty()) shape.emplace_back(extent.size);
    if (!extent.name.empty()) shape.emplace_back(extent.name);
  }
  return nb::make_tuple(declared.name, numpy_name(declared.dtype), shape);
}

}  // namespace

void bind_network(nb::module_& module) {
  const nb::class_<LayerRef> layer(module, "LayerRef");
  nb::class_<Network>(module, "Network")
      .def(nb::init<>())
      .def("input",
           [](Network& network, const std::string& name, const std::string& dtype,
              const Extents& shape) {
             return network.input(name, dtype_named(dtype), to_extents(shape));
           })
      .def("constant", [](Network& network,
                          const TypedArray& array) { return network.constant(copy_of(array)); })
      .def("reshape", [](Network& network, LayerRef x,
                         const Extents& shape) { return network.reshape(x, to_extents(shape)); })
      .def("cast", [](Network& network, LayerRef x,
                      const std::string& dtype) { return network.cast(x, dtype_named(dtype)); })
      .def("op", add_operator)
      .def("describe", describe)
      .def("output", &Network::output)
      .def("name", &Network::name)
      .def("linear", &Network::linear, nb::arg(), nb::arg(), nb::arg().none())
      .def("slice", &Network::slice)
      .def("pad", &Network::pad);
}

}  // namespace swage::python
