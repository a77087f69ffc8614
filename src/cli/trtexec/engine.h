#pragma once

#include <memory>

#include "cli/trtexec/log.h"
#include "cli/trtexec/options.h"

namespace swage::cli::trtexec {

// Builds or loads the engine, and saves it if asked. Null after a failure that has been logged.
std::unique_ptr<nvinfer1::ICudaEngine> obtain_engine(const Options& options, Log& log);

}  // namespace swage::cli::trtexec
