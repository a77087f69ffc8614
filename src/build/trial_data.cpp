#include "build/trial_data.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "base/element.h"

namespace swage {
namespace {

// Not a power of two, so that the pattern does not repeat in step with a tensor's rows.
constexpr int64_t kPatternBytes = int64_t{8} * 131071;

// 8-bit values are small and coarse, so that their sums are exact and seldom saturate a level.
float trial_value(DType dtype, float uniform, float limit) {
  if (!is_8_bit(dtype)) return is_float(dtype) ? limit * uniform : static_cast<float>(uniform > 0);
  const float level = std::round(2.49F * uniform);
  if (dtype == DType::u8) return level + 2;
  return is_float(dtype) ? level / 2 : level;
}

}  // namespace

TrialData::TrialData(runtime::Device& device) : device_(device), stream_(device.create_stream()) {
  Tensor ones(DType::u8, {kPatternBytes});
  std::memset(ones.data(), 0xFF, ones.byte_size());
  poison_ = upload(ones);
}

void TrialData::fill_randomly(void* address, size_t bytes, DType dtype, float limit) {
  runtime::Memory& pattern = patterns_[{dtype, limit}];
  if (!pattern) {
    Tensor values(DType::f32, {kPatternBytes / static_cast<int64_t>(size_of(dtype))});
    std::minstd_rand engine(static_cast<unsigned>(dtype) + 1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    for (float& value : values.values<float>()) value = trial_value(dtype, uniform(engine), limit);
    pattern = upload(values.cast(dtype));
  }
  fill(address, bytes, pattern);
}

void TrialData::poison(void* address, size_t bytes) { fill(address, bytes, poison_); }

// The filled part doubles with each copy.
void TrialData::fill(void* address, size_t bytes, const runtime::Memory& pattern) {
  size_t done = std::min<size_t>(bytes, kPatternBytes);
  device_.copy(address, pattern.get(), done, stream_.get());
  for (; done < bytes; done *= 2) {
    device_.copy(static_cast<std::byte*>(address) + done, address, std::min(done, bytes - done),
                 stream_.get());
  }
}

runtime::Memory TrialData::upload(const Tensor& tensor) {
  runtime::Memory memory = device_.allocate(tensor.byte_size());
  device_.copy(memory.get(), tensor.data(), tensor.byte_size(), stream_.get());
  device_.synchronize(stream_.get());
  return memory;
}

}  // namespace swage
