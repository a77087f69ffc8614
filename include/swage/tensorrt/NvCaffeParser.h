// Many programs include this header and never use it, so it compiles, and its parser says no.
#pragma once

#include "NvInfer.h"

namespace nvcaffeparser1 {

class IBlobNameToTensor {
 public:
  nvinfer1::ITensor* find(const char*) const { return nullptr; }
};

class ICaffeParser : public swage::tensorrt::Owned {
 public:
  const IBlobNameToTensor* parse(const char*, const char*, nvinfer1::INetworkDefinition&,
                                 nvinfer1::DataType) {
    swage::tensorrt::refuse(
        {getLogger(), NV_TENSORRT_MAJOR}, "the Caffe parser",
        "convert the model to ONNX, as with caffe2onnx, and use the ONNX parser");
    return nullptr;
  }
};

inline ICaffeParser* createCaffeParser() { return new ICaffeParser; }
inline void shutdownProtobufLibrary() {}

}  // namespace nvcaffeparser1
