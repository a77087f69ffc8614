#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "dims.h"

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
struct cublasContext;
struct cudnnContext;

#define TENSORRTAPI
#define TRT_DEPRECATED
#define TRTNOEXCEPT

namespace nvinfer1 {

using AsciiChar = char;
using char_t = char;

enum class DataType : int32_t {
  kFLOAT,
  kHALF,
  kINT8,
  kINT32,
  kBOOL,
  kUINT8,
  kFP8,
  kBF16,
  kINT64,
  kINT4
};
enum class DeviceType : int32_t { kGPU, kDLA };
enum class TensorLocation : int32_t { kDEVICE, kHOST };
enum class TensorIOMode : int32_t { kNONE, kINPUT, kOUTPUT };
enum class OptProfileSelector : int32_t { kMIN, kOPT, kMAX };
enum class LayerInformationFormat : int32_t { kONELINE, kJSON };
enum class ProfilingVerbosity : int32_t {
  kLAYER_NAMES_ONLY,
  kNONE,
  kDETAILED,
  kDEFAULT = 0,
  kVERBOSE = 2
};
enum class TensorFormat : int32_t {
  kLINEAR,
  kCHW2,
  kHWC8,
  kCHW4,
  kCHW16,
  kCHW32,
  kDHWC8,
  kCDHW32,
  kHWC,
  kDLA_LINEAR,
  kDLA_HWC4,
  kHWC16,
  kDHWC,
  kNCHW = 0,
  kNC2HW2 = 1,
  kNHWC8 = 2
};

using PluginFormat = TensorFormat;
using TensorFormats = uint32_t;

// The values are borrowed until the build ends.
struct Weights {
  DataType type;
  const void* values;
  int64_t count;
};

// The classes that programs derive from say nothing of `noexcept`, so overrides may or may not.
class ILogger {
 public:
  enum class Severity : int32_t { kINTERNAL_ERROR, kERROR, kWARNING, kINFO, kVERBOSE };

  virtual ~ILogger() = default;
  virtual void log(Severity severity, const char* message) = 0;
};

class IProfiler {
 public:
  virtual ~IProfiler() = default;
  virtual void reportLayerTime(const char* layerName, float milliseconds) = 0;
};

class INoCopy {
 public:
  INoCopy(const INoCopy&) = delete;
  INoCopy& operator=(const INoCopy&) = delete;
  virtual ~INoCopy() = default;

 protected:
  INoCopy() = default;
};

// Swage calls none of these. A function that is given one says so.
class IErrorRecorder;
class IGpuAllocator;
class IPluginFactory;

}  // namespace nvinfer1

namespace swage {
namespace tensorrt {

// What a program owns. It may destroy these in any order, by `destroy` or by `delete`.
class Owned : public nvinfer1::INoCopy {
 public:
  void destroy() { delete this; }
};

// Where failures go, and whose conventions hold.
struct Caller {
  nvinfer1::ILogger* logger;
  int32_t major;
};

// Logs that a call is not supported, and what to do instead.
void refuse(const Caller& caller, const char* call, const char* cure);

}  // namespace tensorrt
}  // namespace swage

namespace nvinfer1 {

class IHostMemory : public swage::tensorrt::Owned {
 public:
  explicit IHostMemory(std::shared_ptr<void> data, size_t size)
      : data_(std::move(data)), size_(size) {}

  void* data() const { return data_.get(); }
  size_t size() const { return size_; }
  DataType type() const { return DataType::kINT8; }

 private:
  std::shared_ptr<void> data_;
  size_t size_;
};

}  // namespace nvinfer1
