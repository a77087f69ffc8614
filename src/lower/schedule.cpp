#include "lower/schedule.h"

#include <fmt/core.h>

#include "base/fields.h"
#include "swage/error.h"

namespace swage::lower {

int64_t Buffer::largest_bytes() const {
  constexpr int64_t kMostElements = int64_t{1} << 37;
  if (size.max() > kMostElements) {
    throw ShapeError(
        {.cause = fmt::format("a tensor of {} elements can grow beyond 2^37", size.str()),
         .cure = "build with smaller largest shapes"});
  }
  return std::max<int64_t>(size.max(), 0) * static_cast<int64_t>(size_of(dtype));
}

std::string print_schedule(const Schedule& schedule) {
  std::string text;
  for (const ScheduledLayer& entry : schedule.layers) {
    text += fmt::format("{}{} on buffers {}\n  {}\n", entry.name, entry.at_load ? ", at load," : "",
                        to_text(entry.buffers),
                        entry.control ? to_text(*entry.control) : print_layer(entry.layer));
  }
  return text;
}

}  // namespace swage::lower
