#include <cstring>

#include "base/hash.h"
#include "ir/text.h"

namespace swage {
namespace {

uint64_t checksum_of(const Tensor& tensor) {
  return checksum({static_cast<const std::byte*>(tensor.data()), tensor.byte_size()});
}

bool are_identical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  return a.size() == 0 || a.data() == b.data() ||
         std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
}

}  // namespace

WeightTable::WeightTable(std::vector<Tensor> tensors) : tensors_(std::move(tensors)) {}

int WeightTable::add(const Tensor& tensor) {
  // Indexing waits until here, so that a table which is only read never touches its tensors.
  for (size_t i = by_checksum_.size(); i < tensors_.size(); ++i) {
    by_checksum_.emplace(checksum_of(tensors_[i]), static_cast<int>(i));
  }
  const uint64_t key = checksum_of(tensor);
  for (auto [entry, end] = by_checksum_.equal_range(key); entry != end; ++entry) {
    if (are_identical(tensors_[entry->second], tensor)) return entry->second;
  }
  const int number = static_cast<int>(tensors_.size());
  tensors_.push_back(tensor);
  by_checksum_.emplace(key, number);
  return number;
}

}  // namespace swage
