#include "tensorrt/reporting.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <vector>

namespace swage::tensorrt {
namespace {

class PrintingLogger final : public ILogger {
  void log(Severity severity, const char* message) override {
    if (severity <= Severity::kWARNING) fmt::print(stderr, "swage: {}\n", message);
  }
};

struct Loggers {
  std::mutex mutex;
  PrintingLogger fallback;
  std::vector<ILogger*> live = {&fallback};
};

// Never destroyed, as a program's static runtime may outlive it.
Loggers& loggers() {
  static auto* const kLoggers = new Loggers;
  return *kLoggers;
}

}  // namespace

void report(const Caller& caller, Severity severity, const std::string& message) {
  caller.logger->log(severity, message.c_str());
}

void refuse(const Caller& caller, const char* call, const char* cure) {
  report(caller, Severity::kERROR,
         fmt::format("Swage does not support {}\n  cure:  {}", call, cure));
}

LogHandler handler_for(const Caller& caller) {
  return [caller](LogLevel level, std::string_view message) {
    constexpr std::array kSeverities = {Severity::kVERBOSE, Severity::kINFO, Severity::kWARNING};
    report(caller, kSeverities.at(static_cast<size_t>(level)), std::string(message));
  };
}

void add_live_logger(ILogger* logger) {
  const std::scoped_lock lock(loggers().mutex);
  loggers().live.push_back(logger);
}

void remove_live_logger(ILogger* logger) {
  const std::scoped_lock lock(loggers().mutex);
  loggers().live.erase(std::ranges::find(loggers().live, logger));
}

void throw_bad(std::string cause, std::string cure) {
  throw InputError({.cause = std::move(cause), .cure = std::move(cure)});
}

void throw_unsupported(const std::string& what, std::string cure) {
  throw UnsupportedError({.cause = "Swage does not support " + what, .cure = std::move(cure)});
}

}  // namespace swage::tensorrt

nvinfer1::ILogger* getLogger() noexcept {
  const std::scoped_lock lock(swage::tensorrt::loggers().mutex);
  return swage::tensorrt::loggers().live.back();
}
