#include "ops/accumulate.h"

#include <limits>

#include "base/element.h"

namespace swage::op {

Tensor empty_reduction(Reduction kind, DType dtype) {
  Tensor result(dtype, {});
  if (kind == Reduction::sum || kind == Reduction::product) {
    result.set_integer(0, kind == Reduction::product ? 1 : 0);
    return result;
  }
  with_element_type(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      result.values<T>()[0] = kind == Reduction::max ? Limits::lowest() : Limits::max();
    } else {
      constexpr double kInfinity = std::numeric_limits<double>::infinity();
      result.set_real(0, kind == Reduction::max ? -kInfinity : kInfinity);
    }
  });
  return result;
}

}  // namespace swage::op
