#pragma once

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "NvInfer.h"

namespace swage::cli::trtexec {

// Prints lines such as "[12/26/2026-08:00:00] [I] text". Warnings and errors go to standard error.
class Log final : public nvinfer1::ILogger {
 public:
  void log(Severity severity, const char* message) override {
    if (severity == Severity::kVERBOSE && !is_verbose) return;
    fmt::print(severity <= Severity::kWARNING ? stderr : stdout, "[{:%m/%d/%Y-%H:%M:%S}] [{}] {}\n",
               fmt::localtime(std::time(nullptr)), "FEWIV"[static_cast<int>(severity)], message);
  }

  void info(const std::string& message) { log(Severity::kINFO, message.c_str()); }
  void warn(const std::string& message) { log(Severity::kWARNING, message.c_str()); }

  bool is_verbose = false;
};

}  // namespace swage::cli::trtexec
