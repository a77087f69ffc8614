#pragma once

#include <array>
#include <cstdint>

#include "cuda/driver/driver.h"
#include "cuda/driver/launch_record.h"

namespace swage::cuda {

// Whether the record's lists have lengths that fit each other.
bool is_well_formed(const TensorMapRecord& record);

// A tensor map at one run's sizes, which lacks only an address. The record must outlive it.
class TensorMapLayout {
 public:
  static constexpr size_t kMostAxes = 5;

  TensorMapLayout() = default;
  TensorMapLayout(const TensorMapRecord& record, const Sizes& sizes);

  bool operator==(const TensorMapLayout&) const = default;

  void encode(void* buffer, CUtensorMap& map) const;

 private:
  uint64_t spanned_bytes() const;

  const TensorMapRecord* record_ = nullptr;
  int64_t offset_ = 0;
  std::array<cuuint64_t, kMostAxes> extents_ = {}, strides_ = {};
  std::array<cuuint32_t, kMostAxes> box_ = {}, steps_ = {1, 1, 1, 1, 1};
};

}  // namespace swage::cuda
