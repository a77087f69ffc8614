#pragma once

#include "cli/trtexec/inference.h"
#include "cli/trtexec/log.h"

namespace swage::cli::trtexec {

// Each prints and exports what the options ask for.
void report_times(const Inference& inference, const Options& options, Log& log);
void report_layer_times(const Inference& inference, const Options& options, Log& log);
void report_outputs(const Inference& inference, const Options& options, Log& log);
void report_layers(const nvinfer1::ICudaEngine& engine, const Options& options, Log& log);

}  // namespace swage::cli::trtexec
