#pragma once

#include <map>
#include <memory>
#include <vector>

#include "build/module_compiler.h"

namespace swage {

// Runs the candidates of one layer at a time on a device: at the `opt` sizes, on random values.
class TrialBench {
 public:
  TrialBench(const Backend& backend, runtime::Device& device, ModuleCompiler& compiler);

  // Makes the layer's buffers, and keeps the result of its plain candidate.
  void start(const Layer& layer, const Realization& plain);

  // Microseconds for each launch in a chain of them, or none if its result differs from the plain
  // one.
  std::optional<double> measure(const Realization& candidate);

  // Whether all of its result is NaN when all of the anchor's first operand is.
  bool keeps_nan(const Realization& candidate);

 private:
  using KernelPtr = std::shared_ptr<const runtime::Kernel>;

  KernelPtr load(const Realization& realization, const Layer& layer,
                 std::span<void* const> addresses);
  double run_poisoned(const KernelPtr& kernel);
  void fill(void* address, size_t bytes, const runtime::Memory& pattern);
  runtime::Memory upload(const Tensor& tensor);
  const runtime::Memory& random_pattern(DType dtype);
  int64_t count_mismatches(void* expected);

  const Backend& backend_;
  runtime::Device& device_;
  ModuleCompiler& compiler_;
  runtime::OwnedStream stream_;
  runtime::Memory poison_;
  std::map<DType, runtime::Memory> patterns_;
  std::map<DType, KernelPtr> comparisons_;

  const Layer* layer_ = nullptr;
  Sizes sizes_;
  runtime::Memory memory_;  // all of the layer's buffers; it only grows
  size_t memory_bytes_ = 0;
  std::vector<void*> addresses_;
  void* expected_ = nullptr;
  void* counts_ = nullptr;
  int64_t result_size_ = 0;
  size_t result_bytes_ = 0;
};

}  // namespace swage
