#include "swage/log.h"

#include <fmt/core.h>

#include <cstdlib>
#include <mutex>

namespace swage {
namespace {

std::mutex handler_mutex;
LogHandler current_handler;

}  // namespace

void set_log_handler(LogHandler handler) {
  const std::scoped_lock lock(handler_mutex);
  current_handler = std::move(handler);
}

void log_message(LogLevel level, std::string_view message) {
  if (level == LogLevel::debug && std::getenv("SWAGE_DEBUG")) level = LogLevel::info;
  std::unique_lock lock(handler_mutex);
  const LogHandler handler = current_handler;
  lock.unlock();
  if (handler) {
    handler(level, message);
  } else if (level != LogLevel::debug) {
    fmt::print(stderr, "swage: {}{}\n", level == LogLevel::warning ? "warning: " : "", message);
  }
}

}  // namespace swage
