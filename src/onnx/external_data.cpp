#include "onnx/external_data.h"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "swage/error.h"

namespace swage::onnx {
namespace {

constexpr const char* kSaveAgain = "save the model again, with its external data in its own folder";

std::optional<size_t> byte_count(const ExternalData::Entries& entries, std::string_view key) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return std::nullopt;
  const std::string_view text = entry->second;
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc() && end == text.data() + text.size()) return count;
  throw InputError(
      {.cause = fmt::format("its external {} is '{}', which is no count of bytes", key, text),
       .cure = kSaveAgain});
}

// Only the spelling is judged: download caches make each file a link to another folder.
std::filesystem::path checked_location(const ExternalData::Entries& entries) {
  const auto entry = entries.find("location");
  if (entry == entries.end() || entry->second.empty()) {
    throw InputError({.cause = "its data is external, but it names no file", .cure = kSaveAgain});
  }
  const std::string_view text = entry->second;
  auto location = std::filesystem::path(text).lexically_normal();
  const bool hides_its_end = text.find('\0') != std::string_view::npos;
  if (location.is_absolute() || *location.begin() == ".." || hides_its_end) {
    throw InputError({.cause = fmt::format("its data file '{}' lies outside the model's folder",
                                           text.substr(0, text.find('\0'))),
                      .cure = kSaveAgain});
  }
  return location;
}

}  // namespace

SharedBytes ExternalData::read(const Entries& entries) {
  const std::filesystem::path location = checked_location(entries);
  const SharedBytes& file = file_at(location);
  const size_t size = file.bytes.size();
  const size_t offset = byte_count(entries, "offset").value_or(0);
  const size_t length = byte_count(entries, "length").value_or(offset < size ? size - offset : 0);
  if (offset > size || length > size - offset) {
    throw InputError(
        {.cause = fmt::format("its data is {} bytes at offset {} of '{}', which has {} bytes",
                              length, offset, (folder_ / location).string(), size),
         .cure = "that file is truncated or belongs to another model; copy it again"});
  }
  return {file.bytes.subspan(offset, length), file.owner};
}

const SharedBytes& ExternalData::file_at(const std::filesystem::path& location) {
  if (const auto known = files_.find(location); known != files_.end()) return known->second;
  if (folder_.empty()) {
    throw InputError({.cause = fmt::format("its data is in the external file '{}', but a model in "
                                           "memory has no folder",
                                           location.string()),
                      .cure = "give the model by its path"});
  }
  try {
    return files_[location] = map_file(folder_ / location);
  } catch (const InputError& error) {
    throw InputError({.cause = fmt::format("its data is in the external {}, and {}",
                                           error.problem().where, error.problem().cause),
                      .cure = "keep that file beside the model, under that name"});
  }
}

}  // namespace swage::onnx
