#pragma once

#include <vector>

#include "build/module_compiler.h"
#include "lower/schedule.h"

namespace swage::testing {

// Runs a schedule with the given kernels and returns its outputs, each as its flat buffer. Every
// buffer is an allocation of its own that starts poisoned. With `guarded`, it lies between guard
// regions that must stay intact; without, a sanitizer sees its true ends.
std::vector<Tensor> run_guarded(const lower::Schedule& schedule,
                                const std::vector<Realization>& kernels,
                                const std::vector<Tensor>& inputs, const Sizes& sizes,
                                runtime::Device& device, ModuleCompiler& compiler, bool guarded);

}  // namespace swage::testing
