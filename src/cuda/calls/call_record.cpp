#include "cuda/calls/call_record.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>

#include "base/fields.h"
#include "swage/error.h"

namespace swage::cuda {

std::span<const std::string_view> enum_names(Library) {
  static constexpr auto kNames = std::to_array<std::string_view>({"cublas", "cudnn"});
  return kNames;
}

std::span<const std::string_view> enum_names(Activation) {
  static constexpr auto kNames = std::to_array<std::string_view>({"identity", "relu", "silu"});
  return kNames;
}

std::string_view name_of(Library library) {
  return enum_names(library)[static_cast<size_t>(library)];
}

int64_t CallTensor::alignment() const {
  return std::gcd(int64_t{16}, offset * static_cast<int64_t>(size_of(dtype)));
}

std::vector<int64_t> channels_last_strides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  int64_t stride = shape[1];
  for (size_t axis = shape.size() - 1; axis >= 2; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  strides[0] = stride;
  return strides;
}

CallRecord read_call_record(std::string_view text, size_t buffers) {
  auto record = from_text<CallRecord>(text);
  const auto fits = [&](const CallTensor& tensor, size_t rank) {
    return static_cast<size_t>(tensor.buffer) < buffers && tensor.offset >= 0 &&
           tensor.shape.size() == rank && tensor.strides.size() == rank &&
           std::ranges::min(tensor.shape) > 0 && std::ranges::min(tensor.strides) >= 0;
  };
  const bool convolves = record.library == Library::cudnn;
  const size_t axes = record.strides.size();
  const size_t rank = convolves ? axes + 2 : 3;
  if ((!convolves || axes >= 2) && record.dilations.size() == axes &&
      record.before.size() == axes && record.after.size() == axes && fits(record.left, rank) &&
      fits(record.right, rank) && fits(record.result, rank) &&
      (!record.residual || fits(*record.residual, rank)) &&
      (!record.bias || fits(*record.bias, 1))) {
    return record;
  }
  throw InputError({.cause = "the record of a library call is inconsistent: " + std::string(text),
                    .cure = "rebuild the plan from the model"});
}

}  // namespace swage::cuda
