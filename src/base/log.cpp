#include "swage/log.h"

#include <fmt/core.h>

#include <cstdlib>
#include <mutex>
#include <utility>

namespace swage {
namespace {

std::mutex handler_mutex;
LogHandler current_handler;
thread_local const LogHandler* scoped_handler = nullptr;

}  // namespace

void set_log_handler(LogHandler handler) {
  const std::scoped_lock lock(handler_mutex);
  current_handler = std::move(handler);
}

LogScope::LogScope(LogHandler handler)
    : handler_(std::move(handler)), outer_(std::exchange(scoped_handler, &handler_)) {}

LogScope::~LogScope() { scoped_handler = outer_; }

void log_message(LogLevel level, std::string_view message) {
  if (level == LogLevel::debug && std::getenv("SWAGE_DEBUG")) level = LogLevel::info;
  std::unique_lock lock(handler_mutex);
  const LogHandler handler = scoped_handler ? *scoped_handler : current_handler;
  lock.unlock();
  if (handler) {
    handler(level, message);
  } else if (level != LogLevel::debug) {
    fmt::print(stderr, "swage: {}{}\n", level == LogLevel::warning ? "warning: " : "", message);
  }
}

}  // namespace swage
