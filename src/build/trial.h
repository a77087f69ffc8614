#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "build/module_compiler.h"
#include "build/trial_data.h"

namespace swage {

// Runs the candidates of one layer at a time on a device: at the `opt` sizes, on random values.
class TrialBench {
 public:
  struct Step {
    Realization realization;
    std::vector<int> buffers = {};  // among the layer's; empty for all of them
  };

  TrialBench(const Backend& backend, runtime::Device& device, ModuleCompiler& compiler);

  // Makes the layer's buffers, and keeps the results of `reference`: its plain candidate, or the
  // parts of a joint layer.
  void start(const Layer& layer, const std::vector<Step>& reference);

  // Microseconds for each launch in a chain of them, or none if its results differ from those.
  std::optional<double> measure(const Realization& candidate);

  // Whether all of its result is NaN when all of the anchor's first operand is.
  bool keeps_nan(const Realization& candidate);

 private:
  using KernelPtr = std::shared_ptr<const runtime::Kernel>;

  struct Result {
    int buffer = 0;
    void* expected = nullptr;
  };

  size_t bytes_of(int buffer) const;
  void allocate();
  KernelPtr load(const Step& step);
  KernelPtr load(const Realization& realization, std::vector<int> buffers,
                 std::span<void* const> constants);
  double run_poisoned(std::vector<KernelPtr> kernels);
  int64_t count_mismatches(const Result& result);

  const Backend& backend_;
  runtime::Device& device_;
  ModuleCompiler& compiler_;
  TrialData data_;
  std::map<DType, KernelPtr> comparisons_;

  const Layer* layer_ = nullptr;
  Sizes sizes_;
  runtime::Memory memory_;  // all of the layer's buffers; it only grows
  size_t memory_bytes_ = 0;
  std::vector<void*> addresses_;
  std::vector<Result> results_;
  void* counts_ = nullptr;
};

}  // namespace swage
