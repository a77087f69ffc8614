#include "support/tensors.h"

#include <random>

namespace swage::testing {

Tensor random_tensor(DType dtype, std::vector<int64_t> shape, uint64_t seed, double scale) {
  Tensor tensor(dtype, std::move(shape));
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal(0, scale);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (is_float(dtype)) {
      tensor.set_real(i, normal(engine));
    } else if (dtype == DType::boolean) {
      tensor.set_integer(i, static_cast<int64_t>(engine() % 2));
    } else {
      tensor.set_integer(i, static_cast<int64_t>(engine() % 11) - (is_unsigned(dtype) ? 0 : 5));
    }
  }
  return tensor;
}

}  // namespace swage::testing
