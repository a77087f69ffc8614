#include "cuda/driver/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/fields.h"
#include "cuda/driver/resources.h"
#include "cuda/driver/tensor_map.h"
#include "swage/error.h"

namespace swage::cuda {
namespace {

LaunchRecord read_record(const plan::Step& step) {
  // Parsing simplifies by the symbols' ranges, and one that comes from data may be negative.
  using Limits = std::numeric_limits<int64_t>;
  Scanner in(step.payload);
  for (const std::string& name : step.symbols) in.symbols[name] = {Limits::min(), 1, Limits::max()};
  LaunchRecord record;
  read_text(in, record);
  const bool maps_fit = std::ranges::all_of(record.maps, [&](const TensorMapRecord& map) {
    return is_well_formed(map) && map.buffer >= 0 && map.buffer < std::ssize(step.buffers);
  });
  const bool weights_fit =
      record.weight_bytes == 0 ||
      (record.weight_bytes > 0 && record.weights >= 0 && record.weights < std::ssize(step.buffers));
  if (in.at_end() && maps_fit && weights_fit && record.threads > 0 && record.shared_bytes >= 0 &&
      record.cluster > 0) {
    return record;
  }
  throw InputError({.cause = "the launch record is inconsistent: " + step.payload,
                    .cure = "rebuild the plan from the model"});
}

}  // namespace

CudaModule::CudaModule(CUcontext context, std::string_view cubin) : context_(context) {
  const ContextScope scope(context);
  CUmodule module = nullptr;
  check(driver().ModuleLoadData(&module, cubin.data()), "loading a kernel's code");
  module_ = own(module, context, driver().ModuleUnload);
}

CUfunction CudaModule::prepare(const LaunchRecord& record) const {
  constexpr int kLargestPortableCluster = 8;
  constexpr auto kSharedLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  const Driver& api = driver();
  const ContextScope scope(context_);

  // Under lazy loading, this is also what brings the code to the GPU.
  CUfunction function = nullptr;
  check(api.ModuleGetFunction(&function, module_.get(), record.function.c_str()),
        fmt::format("finding the kernel '{}'", record.function));

  // Steps share functions, so a limit may only rise.
  const std::scoped_lock lock(limits_);
  int allowed = 0;
  check(api.FuncGetAttribute(&allowed, kSharedLimit, function), "reading a kernel's limits");
  if (record.shared_bytes > allowed) {
    check(api.FuncSetAttribute(function, kSharedLimit, record.shared_bytes),
          fmt::format("reserving {} bytes of shared memory", record.shared_bytes));
  }
  if (record.cluster > kLargestPortableCluster) {
    check(api.FuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
          "allowing a large cluster");
  }
  return function;
}

CudaKernel::CudaKernel(const plan::Step& step, std::shared_ptr<const CudaModule> code)
    : name(step.name),
      where(fmt::format("layer '{}' ({})", step.name, step.tactic)),
      buffers(step.buffers),
      record(read_record(step)),
      module(std::move(code)),
      function(module->prepare(record)) {}

}  // namespace swage::cuda
