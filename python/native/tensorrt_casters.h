#pragma once

// Enums, addresses and streams cross as integers, and a Dims as a list, or None if it is not valid.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "NvInferPlugin.h"
#include "NvOnnxParser.h"
#include "bindings.h"

// A method under its own name.
#define SWAGE_METHOD(Class, name, ...) def(#name, &Class::name __VA_OPT__(, ) __VA_ARGS__)

namespace swage::python {

using ReadBytes = nanobind::ndarray<const uint8_t, nanobind::c_contig, nanobind::device::cpu>;

inline constexpr auto kLent = nanobind::rv_policy::reference;

// Converts a `Value` by way of a type that nanobind knows.
template <class T, class Plain, auto ToPlain, auto FromPlain>
struct CasterThrough {
  using Value = T;
  template <class>
  using Cast = T;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }
  static constexpr auto Name = nanobind::detail::make_caster<Plain>::Name;

  bool from_python(nanobind::handle source, uint32_t /*flags*/,
                   nanobind::detail::cleanup_list* /*cleanup*/) noexcept {
    Plain plain = {};
    return nanobind::try_cast(source, plain) && FromPlain(plain, value);
  }
  static nanobind::handle from_cpp(const T& given, nanobind::rv_policy /*policy*/,
                                   nanobind::detail::cleanup_list* /*cleanup*/) noexcept {
    return nanobind::cast(ToPlain(given)).release();
  }
  explicit operator T() { return value; }

  T value = {};
};

template <class T>
int64_t to_integer(T value) {
  if constexpr (std::is_pointer_v<T>)
    return reinterpret_cast<int64_t>(value);
  else
    return static_cast<int64_t>(value);
}

template <class T>
bool from_integer(int64_t plain, T& value) {
  if constexpr (std::is_pointer_v<T>)
    value = reinterpret_cast<T>(plain);
  else
    value = static_cast<T>(plain);
  return true;
}

template <class T>
using IntegerCaster = CasterThrough<T, int64_t, to_integer<T>, from_integer<T>>;

using DimsRow = std::optional<std::vector<int64_t>>;

inline DimsRow to_row(const nvinfer1::Dims& dims) {
  return dims.nbDims < 0 ? DimsRow() : DimsRow(std::in_place, dims.d, dims.d + dims.nbDims);
}

inline bool from_row(const DimsRow& row, nvinfer1::Dims& dims) {
  if (!row || row->size() > nvinfer1::Dims::MAX_DIMS) return false;
  dims.nbDims = static_cast<int32_t>(row->size());
  std::ranges::copy(*row, dims.d);
  return true;
}

}  // namespace swage::python

namespace nanobind::detail {

template <>
struct type_caster<nvinfer1::Dims>
    : swage::python::CasterThrough<nvinfer1::Dims, swage::python::DimsRow, swage::python::to_row,
                                   swage::python::from_row> {};

#define SWAGE_AS_INTEGER(Type) \
  template <>                  \
  struct type_caster<Type> : swage::python::IntegerCaster<Type> {};
SWAGE_AS_INTEGER(nvinfer1::DataType)
SWAGE_AS_INTEGER(nvinfer1::DeviceType)
SWAGE_AS_INTEGER(nvinfer1::LayerInformationFormat)
SWAGE_AS_INTEGER(nvinfer1::LayerType)
SWAGE_AS_INTEGER(nvinfer1::OptProfileSelector)
SWAGE_AS_INTEGER(nvinfer1::PluginFieldType)
SWAGE_AS_INTEGER(nvinfer1::ProfilingVerbosity)
SWAGE_AS_INTEGER(nvinfer1::TensorFormat)
SWAGE_AS_INTEGER(nvinfer1::TensorIOMode)
SWAGE_AS_INTEGER(nvinfer1::TensorLocation)
SWAGE_AS_INTEGER(nvinfer1::TensorRTPhase)
SWAGE_AS_INTEGER(nvonnxparser::ErrorCode)
#undef SWAGE_AS_INTEGER

}  // namespace nanobind::detail
