#pragma once

// TensorRT's convention: a failure is a message to the logger and a null or false.

#include <exception>
#include <string>

#include "NvInfer.h"
#include "swage/error.h"
#include "swage/log.h"

namespace swage::tensorrt {

using namespace nvinfer1;
using Severity = ILogger::Severity;

void report(const Caller& caller, Severity severity, const std::string& message);
LogHandler handler_for(const Caller& caller);

// Gives what `work` returns, or `failure` if it throws. `call` is the function that the user
// called.
template <class Result, class Work>
Result guarded(const Caller& caller, const char* call, Result failure, Work&& work) {
  try {
    const LogScope scope(handler_for(caller));
    return work();
  } catch (const std::exception& error) {
    report(caller, Severity::kERROR, std::string(call) + ": " + error.what());
    return failure;
  }
}

// For the global getLogger.
void add_live_logger(ILogger* logger);
void remove_live_logger(ILogger* logger);

[[noreturn]] void throw_bad(std::string cause, std::string cure);
[[noreturn]] void throw_unsupported(const std::string& what, std::string cure);

}  // namespace swage::tensorrt
