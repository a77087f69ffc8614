#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>

#include "swage/tensor.h"

namespace swage::python {

using HostArray = nanobind::ndarray<nanobind::ro, nanobind::c_contig, nanobind::device::cpu>;

// Neither copies. The tensor is valid as long as `array` is.
Tensor borrow_array(const HostArray& array);

// NumPy has no bf16, so that becomes f32.
nanobind::object to_numpy(const Tensor& tensor);

// Such as "float32".
std::string numpy_name(DType dtype);

}  // namespace swage::python
