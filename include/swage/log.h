#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace swage {

enum class LogLevel : uint8_t { debug, info, warning };

using LogHandler = std::function<void(LogLevel, std::string_view)>;

// Replaces the default handler, which prints all but debug messages to standard error.
void set_log_handler(LogHandler handler);

// While it lives, this thread's messages go to its handler instead.
class LogScope {
 public:
  explicit LogScope(LogHandler handler);
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
  ~LogScope();

 private:
  LogHandler handler_;
  const LogHandler* outer_;
};

void log_message(LogLevel level, std::string_view message);

}  // namespace swage
