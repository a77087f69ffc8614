#include "swage/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/element.h"

namespace swage {
namespace {

int64_t count_elements(const std::vector<int64_t>& shape) {
  constexpr int64_t kMostElements = int64_t{1} << 40;
  int64_t count = 1;
  int64_t nonzero_count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 || extent > kMostElements / nonzero_count) {
      throw ShapeError(
          {.cause = fmt::format("[{}] is not a possible shape", fmt::join(shape, ", ")),
           .cure = "use sizes of 0 or more, with at most 2^40 elements in all"});
    }
    count *= extent;
    nonzero_count *= std::max<int64_t>(extent, 1);
  }
  return count;
}

void expect_count(const std::vector<int64_t>& shape, int64_t values) {
  if (count_elements(shape) == values) return;
  throw ShapeError({.cause = fmt::format("the shape [{}] needs {} values, but there are {}",
                                         fmt::join(shape, ", "), count_elements(shape), values),
                    .cure = "give one value for each element"});
}

template <class T>
Tensor copy_of(DType dtype, std::vector<int64_t> shape, const std::vector<T>& values) {
  expect_count(shape, std::ssize(values));
  Tensor tensor(dtype, std::move(shape));
  std::ranges::copy(values, tensor.values<T>().begin());
  return tensor;
}

template <class Value>
Value read_element(const Tensor& tensor, int64_t position) {
  return with_element_type(tensor.dtype(), [&]<class T>(T) {
    return convert<Value>(static_cast<const T*>(tensor.data())[position]);
  });
}

template <class Value>
void write_element(Tensor& tensor, int64_t position, Value value) {
  with_element_type(tensor.dtype(), [&]<class T>(T) {
    static_cast<T*>(tensor.data())[position] = convert<T>(value);
  });
}

}  // namespace

Tensor::Tensor(DType dtype, std::vector<int64_t> shape)
    : dtype_(dtype), shape_(std::move(shape)), size_(count_elements(shape_)) {
  // calloc leaves large blocks untouched until they are written.
  data_.reset(std::calloc(std::max<size_t>(byte_size(), 1), 1), std::free);
  if (!data_) throw std::bad_alloc();
}

Tensor Tensor::borrow(DType dtype, std::vector<int64_t> shape, const void* data,
                      std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = count_elements(shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = std::shared_ptr<void>(std::move(owner), const_cast<void*>(data));
  return tensor;
}

Tensor Tensor::floats(std::vector<int64_t> shape, const std::vector<float>& values) {
  return copy_of(DType::f32, std::move(shape), values);
}

Tensor Tensor::integers(std::vector<int64_t> shape, const std::vector<int64_t>& values) {
  return copy_of(DType::i64, std::move(shape), values);
}

double Tensor::real(int64_t position) const { return read_element<double>(*this, position); }
int64_t Tensor::integer(int64_t position) const { return read_element<int64_t>(*this, position); }
void Tensor::set_real(int64_t position, double value) { write_element(*this, position, value); }
void Tensor::set_integer(int64_t position, int64_t value) { write_element(*this, position, value); }

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result(dtype, shape_);
  with_element_type(dtype_, [&]<class From>(From) {
    with_element_type(dtype, [&]<class To>(To) {
      const auto* from = static_cast<const From*>(data());
      auto* to = static_cast<To*>(result.data());
      for (int64_t i = 0; i < size_; ++i) to[i] = convert<To>(from[i]);
    });
  });
  return result;
}

Tensor Tensor::reshaped(std::vector<int64_t> shape) const {
  expect_count(shape, size_);
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

void Tensor::expect_element_size(size_t bytes) const {
  if (bytes == size_of(dtype_)) return;
  throw InputError({.cause = fmt::format("a tensor of {} was read as elements of {} bytes",
                                         to_string(dtype_), bytes),
                    .cure = "use the matching C++ type, or cast the tensor first"});
}

void TensorMap::set(const std::string& name, Tensor tensor) {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found == entries_.end()) {
    entries_.emplace_back(name, std::move(tensor));
  } else {
    found->second = std::move(tensor);
  }
}

const Tensor* TensorMap::find(const std::string& name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

const Tensor& TensorMap::at(const std::string& name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const Entry& entry : entries_) names.push_back("'" + entry.first + "'");
  throw InputError({.cause = fmt::format("there is no tensor named '{}'", name),
                    .cure = fmt::format("use one of: {}", fmt::join(names, ", "))});
}

std::string describe(const Tensor& tensor) {
  return fmt::format("{}[{}]", to_string(tensor.dtype()), fmt::join(tensor.shape(), ", "));
}

}  // namespace swage
