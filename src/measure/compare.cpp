#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "swage/error.h"
#include "swage/measure.h"

namespace swage {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double real_distance(double got, double expected) {
  if (got == expected || (std::isnan(got) && std::isnan(expected))) return 0;
  return std::isfinite(got) && std::isfinite(expected) ? std::abs(got - expected) : kInfinity;
}

// Doubles cannot tell large neighbouring integers apart, and u64 wraps when read as i64.
double integer_distance(const Tensor& got, const Tensor& expected, int64_t position) {
  const double rounded = std::abs(got.real(position) - expected.real(position));
  return got.integer(position) == expected.integer(position) ? rounded : std::max(rounded, 1.0);
}

}  // namespace

Difference compare(const Tensor& got, const Tensor& expected, double atol, double rtol) {
  if (got.shape() != expected.shape()) {
    throw ShapeError({.cause = fmt::format("the result is {}, but {} was expected", describe(got),
                                           describe(expected)),
                      .cure = "compare with the values for the same model and inputs"});
  }
  const bool exact = !is_float(got.dtype()) && !is_float(expected.dtype());
  Difference difference;
  long double error_squares = 0;
  long double expected_squares = 0;
  for (int64_t i = 0; i < got.size(); ++i) {
    const double wanted = expected.real(i);
    const double magnitude = std::isfinite(wanted) ? std::abs(wanted) : 0;
    const double distance =
        exact ? integer_distance(got, expected, i) : real_distance(got.real(i), wanted);
    error_squares += static_cast<long double>(distance) * distance;
    expected_squares += static_cast<long double>(magnitude) * magnitude;
    difference.max_absolute = std::max(difference.max_absolute, distance);
    if (distance > (exact ? 0 : atol + rtol * magnitude)) ++difference.beyond_tolerance;
  }
  if (error_squares > 0) {
    difference.relative_l2 = expected_squares > 0
                                 ? static_cast<double>(std::sqrt(error_squares / expected_squares))
                                 : kInfinity;
  }
  return difference;
}

}  // namespace swage
