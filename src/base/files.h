#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace swage {

// Read-only bytes, and what keeps them alive.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;

  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

// Both throw an InputError that names the file.
SharedBytes map_file(const std::filesystem::path& path);

// Readers see the old file or the whole new one, whenever the writer dies.
void replace_file(const std::filesystem::path& path,
                  const std::vector<std::span<const std::byte>>& parts);
void replace_file(const std::filesystem::path& path, std::string_view text);

// "file 'model.onnx'", for Problem::where.
std::string describe_file(const std::filesystem::path& path);

// The folder that holds the runtime library.
std::filesystem::path library_folder();

}  // namespace swage
