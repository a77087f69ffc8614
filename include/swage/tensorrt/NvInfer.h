// TensorRT's C++ interface, versions 5 to 10, on Swage. These are Swage's own declarations: it is
// not NVIDIA's, and NVIDIA does not endorse it. docs/tensorrt.md says what is covered and what
// differs.
#pragma once

#include "NvInferRuntime.h"
#include "parts/builder.h"
