#pragma once

#include <map>

#include "runtime/device.h"

namespace swage {

// Fills a device's memory for trials, on a stream of its own.
class TrialData {
 public:
  explicit TrialData(runtime::Device& device);

  Stream stream() const { return stream_.get(); }

  // Floats from `-limit` to `limit`. Values of 8 bits are small and coarse, and other integers are
  // 0 or 1.
  void fill_randomly(void* address, size_t bytes, DType dtype, float limit = 1);

  // With ones in every bit, which is NaN for floats.
  void poison(void* address, size_t bytes);

 private:
  void fill(void* address, size_t bytes, const runtime::Memory& pattern);
  runtime::Memory upload(const Tensor& tensor);

  runtime::Device& device_;
  runtime::OwnedStream stream_;
  runtime::Memory poison_;
  std::map<std::pair<DType, float>, runtime::Memory> patterns_;
};

}  // namespace swage
