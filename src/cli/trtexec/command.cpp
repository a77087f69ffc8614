#include <fmt/format.h>

#include <cstdlib>

#include "cli/commands.h"
#include "cli/model.h"
#include "cli/trtexec/engine.h"
#include "cli/trtexec/report.h"
#include "swage/error.h"
#include "swage/log.h"
#include "tensorrt/reporting.h"

namespace swage::cli {
namespace {

using namespace trtexec;

int run(const Options& options, Log& log) {
  log.is_verbose = options.has("verbose");
  const LogScope scope(tensorrt::handler_for({&log, NV_TENSORRT_MAJOR}));
  for (const char* flag : {"exportTimes", "exportProfile", "exportOutput", "exportLayerInfo"}) {
    if (options.has(flag)) expect_writable(options.text(flag));
  }
  // Number 0 is also the CPU, where there is no GPU.
  if (const double device = options.number("device", 0); device != 0)
    setenv("SWAGE_DEVICE", fmt::format("cuda:{}", device).c_str(), 1);
  const auto engine = obtain_engine(options, log);
  if (!engine) return kBadInput;
  report_layers(*engine, options, log);
  if (options.has("skipInference")) return kSuccess;

  const bool profiles = options.has("dumpProfile") || options.has("exportProfile");
  Inference inference;
  if (!profiles || options.has("separateProfileRun")) {
    inference = infer(engine->native(), options, false);
    report_times(inference, options, log);
  } else {
    log.warn(
        "timing each layer slows a run, so there is no summary; add --separateProfileRun for one");
  }
  if (profiles) {
    inference = infer(engine->native(), options, true);
    report_layer_times(inference, options, log);
  }
  report_outputs(inference, options, log);
  return kSuccess;
}

}  // namespace

int trtexec_command(std::span<char* const> arguments) {
  const auto banner = [&](const char* state) {
    fmt::print("&&&& {} TensorRT.trtexec [TensorRT v{}] [b{}] # swage trtexec {}\n", state,
               NV_TENSORRT_VERSION, NV_TENSORRT_BUILD, fmt::join(arguments, " "));
  };
  banner("RUNNING");
  Log log;
  int status = kSuccess;
  try {
    const Options options(arguments);
    if (options.has("help")) fmt::print("{}", usage());
    if (!options.has("help")) status = run(options, log);
  } catch (const std::exception& error) {
    log.log(Log::Severity::kERROR, error.what());
    const bool is_users =
        dynamic_cast<const InputError*>(&error) || dynamic_cast<const UnsupportedError*>(&error);
    status = is_users ? kBadInput : kFailure;
  }
  banner(status == kSuccess ? "PASSED" : "FAILED");
  return status;
}

}  // namespace swage::cli
