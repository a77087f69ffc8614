#pragma once

#include "NvInfer.h"

// Adds the creators of EfficientNMS_TRT, BatchedNMS_TRT, BatchedNMSDynamic_TRT and NMS_TRT to the
// registry. Models and plans that use them work without it.
extern "C" bool initLibNvInferPlugins(void* logger, const char* libNamespace);
