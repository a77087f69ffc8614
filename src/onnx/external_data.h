#pragma once

#include <filesystem>
#include <map>
#include <string_view>

#include "base/files.h"

namespace swage::onnx {

// The files beside a model that hold its weights. Each is mapped once.
class ExternalData {
 public:
  // A tensor's "location", "offset" and "length".
  using Entries = std::map<std::string_view, std::string_view>;

  // With an empty `folder`, no file may be read.
  explicit ExternalData(std::filesystem::path folder) : folder_(std::move(folder)) {}

  SharedBytes read(const Entries& entries);

 private:
  const SharedBytes& file_at(const std::filesystem::path& location);

  std::filesystem::path folder_;
  std::map<std::filesystem::path, SharedBytes> files_;
};

}  // namespace swage::onnx
