#include <random>

#include "swage/measure.h"

namespace swage {

TensorMap random_inputs(const EngineInfo& engine, uint64_t seed) {
  std::mt19937_64 generator(seed);
  std::normal_distribution<double> normal;
  TensorMap inputs;
  for (const TensorInfo& port : engine.inputs) {
    Tensor tensor(port.dtype, port.opt);
    for (int64_t i = 0; i < tensor.size(); ++i) {
      tensor.set_real(
          i, is_float(port.dtype) ? normal(generator) : static_cast<double>(generator() % 2));
    }
    for (int64_t i = 0; i < std::ssize(port.opt_values); ++i)
      tensor.set_integer(i, port.opt_values[i]);
    inputs.set(port.name, std::move(tensor));
  }
  return inputs;
}

}  // namespace swage
