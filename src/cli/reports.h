#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "swage/engine.h"
#include "swage/measure.h"
#include "swage/onnx.h"

// What the commands find, before it is printed as text or as JSON.
namespace swage::cli {

struct BuildReport {
  std::string plan;
  std::string device;
  double seconds = 0;
  EngineInfo engine;
};

struct RunReport {
  std::string device;
  TensorMap outputs;
};

struct OutputCheck {
  std::string name;
  Difference difference;
  bool per_element = false;  // judged by `beyond_tolerance`, not by `relative_l2`
  bool passed = false;
};

struct SampleCheck {
  std::string input;     // a file, or "random"
  std::string expected;  // a file, or "reference"
  std::vector<OutputCheck> outputs;
};

struct CheckReport {
  std::string device;
  double relative_l2_limit = 0;
  std::vector<SampleCheck> samples;
  bool passed = true;
};

struct InspectReport {
  std::optional<OnnxInfo> onnx;
  std::optional<EngineInfo> engine;  // absent for a model that was not built
};

}  // namespace swage::cli
