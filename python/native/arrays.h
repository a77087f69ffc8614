#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>
#include <tuple>

#include "swage/tensor.h"

namespace swage::python {

using HostArray = nanobind::ndarray<nanobind::ro, nanobind::c_contig, nanobind::device::cpu>;

// An array, and whether its 16-bit integers are the bits of bf16, which NumPy cannot export.
using TypedArray = std::tuple<HostArray, bool>;

// Neither copies. The tensor is valid as long as the array is.
Tensor borrow_array(const TypedArray& typed);

// bf16 becomes the type of the package ml_dtypes.
nanobind::object to_numpy(const Tensor& tensor);

// The inverse of `numpy_name`. Throws an InputError for any other name.
DType dtype_named(const std::string& name);

// Such as "float32".
std::string numpy_name(DType dtype);

}  // namespace swage::python
