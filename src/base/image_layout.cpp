#include "base/image_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace swage {

std::optional<Problem> diagnose_image_layout(std::span<const int64_t> given,
                                             std::span<const int64_t> wanted) {
  if (wanted.size() != 4 || given.size() < 3 || given.size() > 4) return std::nullopt;
  const std::span<const int64_t> image = given.last(3);
  const auto fits = [&](const std::array<size_t, 3>& axes) {
    return std::ranges::equal(axes, wanted.last(3), [&](size_t axis, int64_t extent) {
      return extent < 0 || extent == image[axis];
    });
  };
  if (fits({0, 1, 2})) return std::nullopt;

  // Where both would fit, the channels are the fixed axis, or else the shorter one.
  const bool wants_first = wanted[1] >= 0 && (wanted[3] < 0 || wanted[1] < wanted[3]);
  const bool has_the_size =
      fits(wants_first ? std::array<size_t, 3>{2, 0, 1} : std::array<size_t, 3>{1, 2, 0});
  const int64_t channels = wanted[wants_first ? 1 : 3];
  if (!has_the_size &&
      (image[wants_first ? 2 : 0] != channels || image[wants_first ? 0 : 2] == channels))
    return std::nullopt;
  constexpr const char* kFirst = "first (NCHW)";
  constexpr const char* kLast = "last (NHWC)";
  return Problem{.cause = fmt::format("its shape has the channels {}, but the model takes them {}",
                                      wants_first ? kLast : kFirst, wants_first ? kFirst : kLast),
                 .cure = fmt::format("reorder the array, as with x{}.transpose({}) in NumPy{}",
                                     given.size() == 3 ? "[None]" : "",
                                     wants_first ? "0, 3, 1, 2" : "0, 2, 3, 1",
                                     has_the_size ? "" : ", and resize it")};
}

std::optional<Problem> diagnose_image_layout(std::span<const int64_t> given, const Shape& wanted) {
  std::vector<int64_t> extents;
  for (const Dim& dim : wanted) extents.push_back(dim.is_constant() ? dim.constant() : -1);
  return diagnose_image_layout(given, extents);
}

}  // namespace swage
