#include "build/dump.h"

#include <fmt/core.h>

#include "base/files.h"

namespace swage {

Dump::Dump(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::error_code reported_by_the_first_write;
  if (!folder_.empty()) std::filesystem::create_directories(folder_, reported_by_the_first_write);
}

void Dump::write(std::string_view name, const std::function<std::string()>& text) {
  if (!folder_.empty()) replace_file(folder_ / fmt::format("{:03}-{}", count_++, name), text());
}

}  // namespace swage
