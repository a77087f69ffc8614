// Many programs include this header and never use it, so it compiles, and its parser says no.
#pragma once

#include "NvInfer.h"

namespace nvuffparser {

enum class UffInputOrder : int32_t { kNCHW, kNHWC, kNC };

class IUffParser : public swage::tensorrt::Owned {
 public:
  bool registerInput(const char*, const nvinfer1::Dims&, UffInputOrder) { return refuse(); }
  bool registerOutput(const char*) { return refuse(); }
  bool parse(const char*, nvinfer1::INetworkDefinition&,
             nvinfer1::DataType = nvinfer1::DataType::kFLOAT) {
    return refuse();
  }

 private:
  static bool refuse() {
    swage::tensorrt::refuse(
        {getLogger(), NV_TENSORRT_MAJOR}, "the UFF parser",
        "convert the TensorFlow model to ONNX with tf2onnx, and use the ONNX parser");
    return false;
  }
};

inline IUffParser* createUffParser() { return new IUffParser; }
inline void shutdownProtobufLibrary() {}

}  // namespace nvuffparser
