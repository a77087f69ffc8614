#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "ir/builder.h"

namespace swage::testing {

// States the graph of one test.
class CaseBuilder : public Builder {
 public:
  using Builder::Builder;

  Wire input(Shape shape, DType dtype = DType::f32);

  // Random, and small enough that a sum over all but the first axis stays near 1.
  Wire weights(const Ints& shape);

  Wire conv(Value x, const Ints& filter, const op::Window& window, int64_t groups = 1);
  void output(Value value);
};

struct KernelCase {
  std::string name;
  std::function<void(CaseBuilder&)> define;
  Precision precision = Precision::fp16;
  bool fast_io = false;

  // A tactic that must be among the candidates for sm_90.
  std::string tactic = {};

  // Whether its 8-bit outputs are quantized values, rather than exact integers.
  bool quantizes = false;

  // Whether to fold its norms and take every joint that has `tactic`, where the back end can.
  bool joins = false;
};

inline void PrintTo(const KernelCase& test, std::ostream* out) { *out << test.name; }

std::vector<KernelCase> attention_cases();
std::vector<KernelCase> gemm_cases();
std::vector<KernelCase> joint_cases();
std::vector<KernelCase> loop_cases();
std::vector<KernelCase> quantized_cases();
std::vector<KernelCase> standalone_cases();

// The same padding on both sides, and the same settings on every axis.
op::Window square_window(int rank, int64_t stride, int64_t padding, int64_t dilation = 1);

}  // namespace swage::testing
