#pragma once

#include "NvInfer.h"

namespace swage::tensorrt {

// Makes a creator known to programs, but not to the importer. False if its key is taken.
bool list_creator(nvinfer1::IPluginCreatorInterface& creator, const char* space);

}  // namespace swage::tensorrt
