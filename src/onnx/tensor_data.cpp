#include "onnx/tensor_data.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "onnx/element_type.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

static_assert(std::endian::native == std::endian::little);

[[noreturn]] void fail(const TensorProto& proto, const std::string& fault) {
  throw InputError({.cause = fmt::format("the weight '{}' {}", proto.name, fault),
                    .cure = "the model is damaged; export it again"});
}

void expect_length(const TensorProto& proto, const Tensor& layout, size_t wanted, size_t found,
                   std::string_view unit) {
  if (wanted == found) return;
  fail(proto, fmt::format("is {}, which takes {} {}, but it has {}", describe(layout), wanted, unit,
                          found));
}

// Floats of 16 bits are stored as their bit patterns, so every type takes the low bytes.
Tensor from_integers(const TensorProto& proto, const Tensor& layout) {
  expect_length(proto, layout, layout.size(), proto.integers.size(), "values");
  if (layout.dtype() == DType::f32 || layout.dtype() == DType::f64) {
    fail(proto, fmt::format("is {}, but it holds integers", describe(layout)));
  }
  if (layout.dtype() == DType::boolean) {
    return Tensor::integers(proto.dims, proto.integers).cast(DType::boolean);
  }
  Tensor tensor(layout.dtype(), proto.dims);
  const size_t width = size_of(layout.dtype());
  for (size_t i = 0; i < proto.integers.size(); ++i) {
    std::memcpy(static_cast<std::byte*>(tensor.data()) + i * width, &proto.integers[i], width);
  }
  return tensor;
}

Tensor from_bytes(const TensorProto& proto, const Tensor& layout) {
  const auto& [bytes, owner] = proto.data;
  const DType dtype = layout.dtype();
  expect_length(proto, layout, layout.byte_size(), bytes.size(), "bytes");
  if (bytes.empty()) return {dtype, proto.dims};
  if (dtype == DType::boolean) {
    return Tensor::borrow(DType::u8, proto.dims, bytes.data()).cast(DType::boolean);
  }
  if (reinterpret_cast<uintptr_t>(bytes.data()) % size_of(dtype) == 0) {
    return Tensor::borrow(dtype, proto.dims, bytes.data(), owner);
  }
  Tensor tensor(dtype, proto.dims);
  std::memcpy(tensor.data(), bytes.data(), bytes.size());
  return tensor;
}

// Each value has either one row-major position, or a coordinate for each axis.
int64_t sparse_position(const TensorProto& proto, const Tensor& dense, const Tensor& indices,
                        int64_t entry) {
  const std::vector extents = indices.rank() == 1 ? std::vector{dense.size()} : dense.shape();
  const int64_t width = std::ssize(extents);
  int64_t position = 0;
  for (int64_t axis = 0; axis < width; ++axis) {
    const int64_t index = indices.integer(entry * width + axis);
    if (index < 0 || index >= extents[axis]) {
      fail(proto, fmt::format("is {}, but it has the sparse index {}", describe(dense), index));
    }
    position = position * extents[axis] + index;
  }
  return position;
}

Tensor from_sparse_parts(const TensorProto& proto) {
  const Tensor values = load_tensor(proto.sparse_parts[0]);
  Tensor dense(values.dtype(), proto.dims);
  if (values.size() == 0) return dense;
  const Tensor indices = load_tensor(proto.sparse_parts[1]);
  if (indices.size() != values.size() * (indices.rank() == 1 ? 1 : dense.rank())) {
    fail(proto, fmt::format("has the sparse values {}, but the indices {}", describe(values),
                            describe(indices)));
  }
  const auto width = static_cast<int64_t>(size_of(values.dtype()));
  for (int64_t entry = 0; entry < values.size(); ++entry) {
    const int64_t position = sparse_position(proto, dense, indices, entry);
    std::memcpy(static_cast<std::byte*>(dense.data()) + position * width,
                static_cast<const std::byte*>(values.data()) + entry * width, width);
  }
  return dense;
}

}  // namespace

Tensor load_tensor(const TensorProto& proto) {
  if (!proto.sparse_parts.empty()) return from_sparse_parts(proto);
  // Checks the shape, and allocates nothing until the data is known to fill it.
  const Tensor layout = Tensor::borrow(to_dtype(proto.element_type), proto.dims, nullptr);
  return proto.integers.empty() ? from_bytes(proto, layout) : from_integers(proto, layout);
}

}  // namespace swage::onnx
