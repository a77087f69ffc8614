#include "base/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

#include "swage/error.h"

namespace swage {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int number() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void fail(const std::filesystem::path& path, std::string_view action, int error,
                       const char* cure) {
  throw InputError(
      {.where = describe_file(path),
       .cause = fmt::format("it cannot be {}: {}", action, std::generic_category().message(error)),
       .cure = cure});
}

bool write_all(int descriptor, const std::vector<std::span<const std::byte>>& parts) {
  for (std::span<const std::byte> part : parts) {
    while (!part.empty()) {
      const ssize_t written = write(descriptor, part.data(), part.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) part = part.subspan(written);
    }
  }
  return true;
}

}  // namespace

SharedBytes map_file(const std::filesystem::path& path) {
  constexpr const char* kCure = "check the path, and that it names a readable file";
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail(path, "read", errno, kCure);
  if (!S_ISREG(status.st_mode))
    fail(path, "read", S_ISDIR(status.st_mode) ? EISDIR : ESPIPE, kCure);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) fail(path, "read", errno, kCure);
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); })};
}

void replace_file(const std::filesystem::path& path,
                  const std::vector<std::span<const std::byte>>& parts) {
  constexpr const char* kCure = "choose a path in a writable folder that exists and has room";
  // A rename would put a plain file in the place of a device or a pipe.
  if (std::error_code unknown; std::filesystem::is_other(path, unknown)) {
    const Descriptor device(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (device.number() < 0 || !write_all(device.number(), parts))
      fail(path, "written", errno, kCure);
    return;
  }
  static std::atomic<unsigned> counter = 0;
  const std::string partial = fmt::format("{}.{}-{}.partial", path.string(), getpid(), counter++);
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.number() < 0) fail(path, "written", errno, kCure);
  if (!write_all(file.number(), parts) || rename(partial.c_str(), path.c_str()) != 0) {
    const int error = errno;
    unlink(partial.c_str());
    fail(path, "written", error, kCure);
  }
}

void replace_file(const std::filesystem::path& path, std::string_view text) {
  replace_file(path, std::vector{std::as_bytes(std::span(text))});
}

std::string describe_file(const std::filesystem::path& path) {
  return fmt::format("file '{}'", path.string());
}

std::filesystem::path library_folder() {
  static const char kAnchor = 0;
  Dl_info library = {};
  dladdr(&kAnchor, &library);
  return std::filesystem::absolute(library.dli_fname).parent_path();
}

}  // namespace swage
