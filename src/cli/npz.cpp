#include "cli/npz.h"

#include <fmt/core.h>
#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <memory>

#include "cli/npy.h"
#include "cli/text.h"
#include "swage/error.h"

namespace swage::cli {
namespace {

constexpr std::string_view kSuffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

[[noreturn]] void unreadable(std::string_view reason) {
  throw InputError({.cause = fmt::format("it cannot be read: {}", reason),
                    .cure = "give a complete file written by numpy.savez or numpy.save"});
}

[[noreturn]] void unwritable(const std::filesystem::path& path, std::string_view reason) {
  throw InputError({.where = name_file(path),
                    .cause = fmt::format("it cannot be written: {}", reason),
                    .cure = "name a plain file in a writable folder that has room"});
}

std::string describe_zip_error(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

Tensor read_member(zip_t* archive, const zip_stat_t& entry) {
  const Member member(zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!member) unreadable(zip_strerror(archive));
  const auto read = [&](void* buffer, size_t count) {
    const zip_int64_t got = zip_fread(member.get(), buffer, count);
    if (got < 0) unreadable(zip_file_strerror(member.get()));
    if (static_cast<size_t>(got) != count) unreadable("it ends early");
  };
  Tensor tensor = read_npy(read, entry.size);
  // libzip verifies the checksum when a read meets the end.
  if (char extra = 0; zip_fread(member.get(), &extra, 1) != 0) unreadable("its checksum is wrong");
  return tensor;
}

TensorMap read_archive(const std::filesystem::path& path, const std::vector<std::string>& names) {
  int code = 0;
  const Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (!archive) unreadable(describe_zip_error(code));
  TensorMap tensors;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) {
      unreadable(zip_strerror(archive.get()));
    }
    std::string name = entry.name;
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    if (std::ranges::find(names, name) == names.end()) {
      throw InputError(
          {.cause = fmt::format("its array '{}' matches none of {}", name, quote_all(names)),
           .cure = "save each array under the name of the model's tensor"});
    }
    try {
      tensors.set(name, read_member(archive.get(), entry));
    } catch (Error& error) {
      error.locate(fmt::format("array '{}' of {}", name, name_file(path)));
      throw;
    }
  }
  return tensors;
}

TensorMap read_either(const std::filesystem::path& path, const std::vector<std::string>& names) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) unreadable(error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) unreadable(std::generic_category().message(errno));
  const auto read = [&](void* buffer, size_t count) {
    file.read(static_cast<char*>(buffer), static_cast<std::streamsize>(count));
    if (!file) unreadable("it ends early");
  };
  std::string magic(kNpyMagic.size(), '\0');
  read(magic.data(), magic.size());
  if (magic != kNpyMagic) return read_archive(path, names);
  if (names.size() != 1) {
    throw InputError(
        {.cause = fmt::format("it holds one unnamed array, but the model has {}", quote_all(names)),
         .cure = "save the arrays by name, with numpy.savez"});
  }
  file.seekg(0);
  return {{names[0], read_npy(read, size)}};
}

// `contents` must live until the archive is closed.
bool add_member(zip_t* archive, const std::string& name, const std::string& contents) {
  zip_source_t* source = zip_source_buffer(archive, contents.data(), contents.size(), 0);
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0;
}

}  // namespace

TensorMap read_tensors(const std::filesystem::path& path, const std::vector<std::string>& names) {
  try {
    return read_either(path, names);
  } catch (Error& error) {
    error.locate(name_file(path));
    throw;
  }
}

void write_npz(const std::filesystem::path& path, const TensorMap& tensors) {
  // libzip writes a file beside `path` and renames it, which must not replace a device or a pipe.
  if (std::error_code unknown; std::filesystem::is_other(path, unknown)) {
    unwritable(path, "it is a device or a pipe");
  }
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code), zip_discard);
  if (!archive) unwritable(path, describe_zip_error(code));
  std::vector<std::string> contents;
  contents.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) {
    contents.push_back(encode_npy(tensor));
    if (!add_member(archive.get(), name + std::string(kSuffix), contents.back())) {
      unwritable(path, zip_strerror(archive.get()));
    }
  }
  if (zip_close(archive.get()) != 0) unwritable(path, zip_strerror(archive.get()));
  std::ignore = archive.release();  // zip_close has freed it
}

}  // namespace swage::cli
